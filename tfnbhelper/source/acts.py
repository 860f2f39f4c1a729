"""What code does beyond making values. A call counts as an act unless it is known only to compute or to read."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tfnbhelper.source.effects import FUNCTIONS, GROWING
from tfnbhelper.source.mutation import accumulates
from tfnbhelper.source.origins import definition, dotted_name, resolve
from tfnbhelper.source.reach import Reach, reach_of, running_nodes
from tfnbhelper.source.refs import Ref
from tfnbhelper.source.writes import writes_of

# What these write, they write by the calls that `writes.py` knows, or by those of `_ACTING`.
_COMPUTING = {
    *("tensorflow", "keras", "tf_keras", "numpy", "pandas", "scipy", "sklearn", "ml_dtypes", "h5py", "joblib"),
    *("matplotlib", "mpl_toolkits", "seaborn", "PIL", "cv2", "skimage", "tqdm", "tfnbhelper"),
    *("__future__", "_io", "_random", "abc", "argparse", "array", "ast", "base64", "bisect", "builtins", "calendar"),
    *("cmath", "collections", "contextlib", "copy", "csv", "dataclasses", "datetime", "decimal", "enum", "fnmatch"),
    *("fractions", "functools", "gc", "genericpath", "glob", "gzip", "hashlib", "heapq", "inspect", "io", "itertools"),
    *("json", "math", "ntpath", "numbers", "operator", "pathlib", "pickle", "platform", "posixpath"),
    *("pprint", "random", "re", "statistics", "string", "struct", "textwrap", "time", "timeit", "traceback", "types"),
    *("typing", "unicodedata", "uuid", "warnings", "wave", "weakref", "xml", "zoneinfo", "dateutil", "pytz"),
}
_READING = re.compile(
    r"os\.(path|listdir|scandir|walk|stat|getcwd|getenv|environ|cpu_count|sep|linesep|name|fspath|makedirs|mkdir)\b"
    r"|sys\.(argv|path|stdout|stderr|version|platform|maxsize|getsizeof|float_info)"
    r"|IPython\.(core\.)?display\b|tempfile\.(mk|gettempdir)|urllib\.parse\b"
    r"|logging\.(getLogger|debug|info|warning|error|exception|critical|log|\w*Logger|Filterer|Formatter)$"
)
_ACTING = re.compile(r"\.raw_ops\b|\.ctypeslib\b|\.(get_file|BackupAndRestore|VideoCapture)$")
_ACTING_BUILTINS = {"exec", "eval", "input", "get_ipython", "globals", "__import__", "runfile", "runcell"}
_ACTING_KEYWORDS = {"save_to_dir", "output_stream"}
_HARMLESS_MAGIC = re.compile(r"%(matplotlib|(re)?load_ext|autoreload|aimport|config|tensorflow_version|tfnb|shapes)\b")
_LONGEST_QUOTE = 80
_CALLED_BY_LIBRARIES = re.compile(r"__(?!init__)\w+__|on_\w+|call|build|\w+_step|compute_\w+|update_state|result")


@dataclass(frozen=True)
class Act:
    """A `handle` is an object through which code can act. A `change` of values or of `members` would add up."""

    sort: Literal["command", "call", "change", "members", "handle", "iterator"]
    label: str

    @property
    def is_change(self) -> bool:
        return self.sort in ("change", "members")


def only_computes(name: str) -> bool:
    """Of a dotted name: `os.path.join` does, and `os.system` does not."""
    is_known = name.partition(".")[0] in _COMPUTING or _READING.match(name)
    return bool(is_known) and not _ACTING.search(name)


def is_called_unnamed(method: str) -> bool:
    return bool(_CALLED_BY_LIBRARIES.fullmatch(method))


def acts_of(code: Reach, is_indirect: bool = False) -> Iterator[tuple[Act, Ref]]:
    """Also those of the functions that the code only mentions, since a library or a list may call them.

    In those a write is an act too. Code that is plainly called has its files named one by one.
    """
    pending, seen = [code], set(code.entered)
    for found in pending:
        if found.is_cut_short:
            yield Act("call", placed(found.scopes[0])), found.scopes[0]
        for write in writes_of(found) if is_indirect or found is not code else ():
            call = write.path.enclosing(ast.Call) or write.path
            yield Act("call", placed(call)), call
        functions = [function for function in found.deferred if function.function]
        for scope, node in ((scope, node) for scope, nodes in _own_code(found) for node in nodes):
            ref = scope.at(node)
            if act := _act_of(ref):
                yield act, ref
            functions += _mentioned(ref)
        for function in functions:
            if function.node not in seen:
                pending.append(reach_of(function))
                seen |= pending[-1].entered


def _own_code(code: Reach) -> Iterator[tuple[Ref, Iterator[ast.AST]]]:
    for scope in code.scopes:
        if scope.node in code.entered:
            body = vars(scope.node)["body"]
            heading = [*getattr(scope.node, "decorator_list", []), *vars(scope.node)["args"].defaults]
            yield scope, running_nodes([*heading, *body] if isinstance(body, list) else [body])
        else:
            yield scope, running_nodes([scope.node])


def _is_whole_name(ref: Ref) -> bool:
    """`a.b` of `a.b(c)`, but not its `a`."""
    is_read = isinstance(ref.node, (ast.Name, ast.Attribute)) and isinstance(ref.node.ctx, ast.Load)
    return is_read and not isinstance(ref.parent.node, ast.Attribute)


def _act_of(ref: Ref) -> Act | None:
    if isinstance(ref.node, ast.stmt) and (magic := ref.unit.magic_on(ref.node.lineno)):
        is_followed = ref.statement.node is ref.top.node and ref.history.script_of(ref.top)
        if is_followed or _HARMLESS_MAGIC.match(magic) or hasattr(ref.node, "body"):
            return None
        return Act("command", f"`{_shortened(magic)}` ({_place(ref)})")
    if accumulates(ref):
        return Act("members" if ref.is_call and ref.last_identifier in GROWING else "change", "")
    if ref.is_call and (_ACTING_KEYWORDS & ref.keywords.keys() or _is_request(ref)):
        return Act("call", placed(ref))
    if _is_whole_name(ref) and _may_act(ref):
        return Act("call", placed(_with_call(ref)))
    return None


def _is_request(call: Ref) -> bool:
    """pandas reads from an address as it does from a file."""
    source = call.arg(0) if call.last_identifier.startswith("read_") else None
    return bool(source and "://" in resolve(source).text)


def _may_act(ref: Ref) -> bool:
    if ref.name in _ACTING_BUILTINS and not definition(ref):
        return True
    name = dotted_name(ref)
    if not name or only_computes(name) or ref.last_identifier.isupper():
        return False
    is_own = ref.history.module(name.partition(".")[0]) or ref.history.module(name.rpartition(".")[0])
    return not is_own or (_with_call(ref).is_call and resolve(ref) == ref)


def _mentioned(ref: Ref) -> list[Ref]:
    """The user's function that a name stands for, or those methods of a class that libraries call."""
    if not _is_whole_name(ref) or isinstance(ref.statement.node, ast.Assign) and _is_only_kept(ref):
        return []
    target = resolve(ref)
    if isinstance(target.node, ast.ClassDef):
        methods = [member for member in target.children("body") if isinstance(member.node, FUNCTIONS)]
        return [m for m in methods if is_called_unnamed(vars(m.node)["name"]) or m.children("decorator_list")]
    return [target] if isinstance(target.node, FUNCTIONS) else []


def _is_only_kept(ref: Ref) -> bool:
    """`stop = Stopper()` at the top of a cell calls none of its methods."""
    return ref.statement.node is ref.top.node and ref.statement.child("value") == ref.parent


def _place(ref: Ref) -> str:
    return ref.unit.place(vars(ref.node)["lineno"])


def placed(ref: Ref) -> str:
    return f"`{_shortened(ref.text)}` ({_place(ref)})"


def _shortened(code: str) -> str:
    line = " ".join(code.split())
    return line if len(line) <= _LONGEST_QUOTE else line[: _LONGEST_QUOTE - 3] + "..."


def came_before(ref: Ref, stack: list[Ref]) -> bool:
    """Whether code may have run before the failure at `stack`, whose outermost place comes first."""
    way = [*(call for _, call in ref.via if call), ref]
    for site in stack:
        loop = site.enclosing(ast.For, ast.While, ast.ListComp, ast.DictComp, ast.GeneratorExp)
        step = next((s for s in way if s.unit is site.unit and s.function == site.function), None)
        if not step or (loop and loop.contains(step) and loop.function == site.function):
            return True
        waits_for_it = step is ref and _with_call(step).span != site.span and _with_call(step).contains(site)
        if step.span[0] >= site.statement.span[1] or waits_for_it:
            return False
        if not (step.contains(site) or site.contains(step)):
            return True
    return True


def _with_call(ref: Ref) -> Ref:
    """`f(x)` for its `f`."""
    return ref.parent if ref.parent.is_call and ref.parent.child("func") == ref else ref
