"""The user's code as others may see it: without comments and docstrings, and with its strings filtered."""

from __future__ import annotations

import ast
import copy
import re

from tfnbhelper.sharing.filter import Filter, is_typed_data
from tfnbhelper.source.effects import outermost
from tfnbhelper.source.units import SourceText

_COMMENT_OR_NAME = re.compile(r"[ \t]*#.*|(?<!\w)[^\W\d]\w*")
_GONE = "\0"  # marks where something was left out, so that a line with nothing else goes too


def _filtered(node: ast.expr, public: Filter, is_data: bool) -> str:
    node = copy.deepcopy(node)
    formats = [getattr(part, "format_spec", None) for part in ast.walk(node)]
    of_formats = {part for spec in filter(None, formats) for part in ast.walk(spec)}
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            part.id = public.identifier(part.id)
        elif isinstance(part, ast.Attribute):
            part.attr = public.identifier(part.attr)
        elif isinstance(part, ast.Constant) and part not in of_formats:
            if isinstance(part.value, str):
                part.value = public.literal(part.value)
            elif isinstance(part.value, bytes):
                part.value = public.literal(part.value.decode("latin-1")).encode("latin-1")
            elif isinstance(part.value, (int, float)):
                part.value = public.typed_number(part.value, is_data)
    return ast.unparse(node)


def _literal(unit: SourceText, node: ast.expr, public: Filter) -> str:
    statement = unit.parents[node]
    if isinstance(statement, ast.Expr) and isinstance(getattr(node, "value", None), str):  # a docstring
        body = getattr(unit.parents[statement], "body", [])
        return _GONE if isinstance(body, list) and statement in body and len(body) > 1 else "..."
    filtered = _filtered(node, public, is_typed_data(unit, node))
    (start, end) = unit.span(node)
    typed = unit.text[start:end]
    # Between the parts of a string that spans lines there may be comments.
    is_same = filtered == ast.unparse(node) and not ("\n" in typed and "#" in typed)
    return typed if is_same else filtered


def excerpt(public: Filter, unit: SourceText, start: int = 0, end: int | None = None) -> str:
    """A part of a cell or file. A string that it cuts is given whole, and IPython's own lines are masked."""
    end = len(unit.text) if end is None else end
    if not unit.tree.body:  # nothing tells its strings from its names
        return public.text(re.sub(r"#.*", "", unit.text[start:end]))
    masked = "\n".join(new.ljust(len(old), _GONE) for old, new in zip(unit.lines, unit.python_lines, strict=True))
    unit = unit if masked == unit.text else SourceText(masked.replace(_GONE, " "))

    def plain(first: int, last: int) -> str:
        return _COMMENT_OR_NAME.sub(lambda m: _GONE if "#" in m[0] else public.identifier(m[0]), masked[first:last])

    pieces, at = [], start
    for node in sorted(outermost([unit.tree], ast.Constant, ast.JoinedStr), key=unit.span):
        first, last = unit.span(node)
        if last > start and first < end:
            pieces += [plain(at, first), _literal(unit, node, public)]
            at = last
    lines = "".join([*pieces, plain(at, end)]).split("\n")
    return "\n".join(line.replace(_GONE, "") for line in lines if _GONE not in line or line.strip(f" \t{_GONE}"))
