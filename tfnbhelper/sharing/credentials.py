"""Credentials that their name or their use gives away. A password may be any word, even a public one."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tfnbhelper.source.effects import FUNCTIONS, last_word

_NAME = (
    r"(?:pass(?:word|wd|phrase|code)s?|(?<![a-z])(?:pwd?|pass|pin|auth|creds?|mima)|secrets?|credentials?|authorization"
    r"|cookies?|user_?name|(?:api|access|auth|secret|private|licen[cs]e)[_-]?keys?|token|密码|口令|密钥|令牌)\d*"
)
_ENDS_IN_NAME = re.compile(rf"{_NAME}$|(?:password|secret)_|(?-i:(?<![A-Z])KEY$)", re.I)
_OF_DATA = re.compile(r"(oov|pad|padding|mask|start|end|unk|bos|eos|sep|cls|label|target|feature)_(token|key)$", re.I)
# As in a connection string, a header, a query or a command line.
SPELLED_OUT = re.compile(
    rf"(?:(?<!oov_)(?<!mask_){_NAME}['\"]?\s*(?:[=:：]|是|为)|--{_NAME} |Bearer |[?&]\w+=)\s*['\"]?([^\s'\";,&]+)", re.I
)
_SIGNS_IN = re.compile(r"(log|sign)_?in(?![a-z])|^connect$|auth(?!or)|credential|password|^FTP|^SMTP", re.I)
_HANDS_ON = {"get", "getenv", "setdefault", "putenv", "add_argument", "DEFINE_string"}
_WRAPS = {"encode", "decode", "str", "bytes", "int", "strip", "format", "join", "b64decode", "dict"}


def is_credential_name(name: str) -> bool:
    return bool(_ENDS_IN_NAME.search(name)) and not _OF_DATA.search(name)


def _label(node: ast.AST | None) -> str:
    """The `b` of `a.b`, `a["b"]` or `"b"`."""
    node = node.slice if isinstance(node, ast.Subscript) else node
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else ""
    return last_word(node) if node else ""


def _assigned(target: ast.AST, value: ast.AST | None) -> Iterator[tuple[str, ast.AST | None]]:
    if isinstance(target, (ast.Tuple, ast.List)) and isinstance(value, (ast.Tuple, ast.List)):
        for inner, part in zip(target.elts, value.elts, strict=False):
            yield from _assigned(inner, part)
    else:
        yield _label(target), value


def _arguments(call: ast.Call, signatures: dict[str, list[str]]) -> Iterator[tuple[str, ast.AST | None]]:
    word = last_word(call)
    values = [*call.args, *(keyword.value for keyword in call.keywords)]
    yield from ((keyword.arg or "", keyword.value) for keyword in call.keywords)
    yield from zip(signatures.get(word, ()), call.args, strict=False)
    if _SIGNS_IN.search(word):
        yield from (("password", value) for value in values)
    elif word in _HANDS_ON and values:
        yield from ((_label(values[0]).lstrip("-"), value) for value in values[1:])


def _named_values(node: ast.AST, signatures: dict[str, list[str]]) -> Iterator[tuple[str, ast.AST | None]]:
    """Each value to which a node gives a name."""
    if isinstance(node, ast.Assign):
        for target in node.targets:
            yield from _assigned(target, node.value)
    elif isinstance(node, (ast.AnnAssign, ast.AugAssign, ast.NamedExpr)):
        yield _label(node.target), node.value
    elif isinstance(node, ast.Dict):
        yield from zip(map(_label, node.keys), node.values, strict=True)
    elif isinstance(node, ast.Compare):
        yield _label(node.left), node.comparators[0]
        yield _label(node.comparators[0]), node.left
    elif isinstance(node, ast.Call):
        yield from _arguments(node, signatures)
    elif isinstance(node, FUNCTIONS):
        yield from zip((arg.arg for arg in node.args.args[::-1]), node.args.defaults[::-1], strict=False)
        yield from zip((arg.arg for arg in node.args.kwonlyargs), node.args.kw_defaults, strict=True)


def _parts(value: ast.AST | None) -> list[ast.AST]:
    """What a value is put together from. The arguments of most calls are no part of what they return."""
    if isinstance(value, ast.Dict):
        return list(value.values)
    if isinstance(value, ast.Call):
        if last_word(value) in _WRAPS:
            return [*value.args, *value.keywords, *ast.iter_child_nodes(value.func)]
        return list(value.args[1:]) if last_word(value) in _HANDS_ON else []
    return list(ast.iter_child_nodes(value)) if value else []


def credentials_in(trees: Iterable[ast.AST]) -> set[str]:
    nodes = [node for tree in trees for node in ast.walk(tree)]
    signatures = {
        node.name: [arg.arg for arg in node.args.args if arg.arg != "self"]
        for node in nodes
        if isinstance(node, ast.FunctionDef)
    }
    values = defaultdict(list)
    for node in nodes:
        for name, value in _named_values(node, signatures):
            values[name].append(value)
    pending = [value for name in list(filter(is_credential_name, values)) for value in values.pop(name)]
    found = set()
    while pending:
        value = pending.pop()
        if isinstance(value, ast.Constant):
            if isinstance(value.value, bytes):
                found.add(value.value.decode("latin-1"))
            elif isinstance(value.value, str) or (type(value.value) is int and value.value > 999):
                found.add(str(value.value))
        elif isinstance(value, (ast.Name, ast.Attribute, ast.Subscript)):
            pending += values.pop(_label(value), []) if _label(value) else []
        else:
            pending += _parts(value)
    return found
