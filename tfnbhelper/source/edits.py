"""Changes to the user's code as text spans, so that comments and formatting survive."""

from __future__ import annotations

import ast
import re
import textwrap
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace as with_fields

from tfnbhelper.library.calls import argument
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.source.refs import Ref

_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.List, ast.ListComp, ast.Dict)


class Conflict(Exception):
    """Two edits claim the same text."""


def replace(ref: Ref, text: str) -> list[Edit]:
    return [Edit(ref.unit.key, *ref.span, text)]


def wrap(ref: Ref, before: str, after: str) -> list[Edit]:
    """Put text around an expression. Other edits may still change its inside."""
    start, end = ref.span
    bare_tuple = isinstance(ref.node, ast.Tuple) and not ref.text.startswith("(")
    if bare_tuple or (not before and after[:1] in ".[" and not isinstance(ref.node, _ATOMS)):
        before, after = before + "(", ")" + after
    key = ref.unit.key
    return [edit for edit in (Edit(key, start, start, before), Edit(key, end, end, after)) if edit.text]


def fill(ref: Ref, template: str) -> list[Edit]:
    """Put an expression in place of the `{}` in `template`."""
    before, _, after = template.partition("{}")
    edits = wrap(ref, before, after)
    if before in ("", "(") and after[:1] == " " and isinstance(ref.node, (ast.IfExp, ast.BoolOp, ast.Compare)):
        edits = wrap(ref, before + "(", ")" + after)
    loose = not before and after[:1] == " " and isinstance(ref.parent.node, (*_ATOMS[1:3], ast.BinOp))
    return [*wrap(ref, "(", ""), *edits, *wrap(ref, "", ")")] if loose else edits


def operand(ref: Ref) -> str:
    """An expression's text, in brackets where it needs them."""
    return ref.text if isinstance(ref.node, (*_ATOMS, ast.Constant)) else f"({ref.text})"


def rename(ref: Ref, word: str) -> list[Edit]:
    """Change the last word of a dotted name, or of what a call calls."""
    end = (ref.child("func") or ref).span[1]
    return [Edit(ref.unit.key, end - len(ref.last_identifier), end, word)]


def set_string(ref: Ref, value: str) -> list[Edit]:
    """Change a string literal, keeping its kind of quotes."""
    quote = ref.text[-1]
    plain = quote in "'\"" and value.isprintable() and not set(value) & {quote, "\\"}
    return replace(ref, quote + value + quote if plain else repr(value))


def _arguments(call: Ref) -> list[Ref]:
    return sorted([*call.args, *call.children("keywords")], key=lambda ref: ref.span)


def set_argument(call: Ref, name: str, text: str, position: int | None = None) -> list[Edit]:
    if given := argument(call, name) or call.arg(position, name):
        return replace(given, text)
    return add_argument(call, f"{name}={text}")


def add_argument(call: Ref, text: str) -> list[Edit]:
    close = call.span[1] - 1
    arguments = _arguments(call)
    if not arguments:
        return [Edit(call.unit.key, close, close, text)]
    end = arguments[-1].span[1]
    code_after = call.unit.text[end:close].partition("#")[0]
    end += code_after.rfind(")") + 1  # the last argument may stand in brackets of its own
    return [Edit(call.unit.key, end, end, f", {text}")]


def rename_keyword(call: Ref, old: str, new: str) -> list[Edit]:
    start = call.keywords[old].parent.span[0]
    return [Edit(call.unit.key, start, start + len(old), new)]


def remove_item(item: Ref) -> list[Edit]:
    return remove_items([item])


def remove_items(items: list[Ref]) -> list[Edit]:
    """Take arguments out of one call, or members out of one list."""
    items = [item.parent if isinstance(item.parent.node, ast.keyword) else item for item in items]
    if not items:
        return []
    holder = items[0].parent
    siblings = holder.items or _arguments(holder)
    last_kept = max((index for index, ref in enumerate(siblings) if ref not in items), default=-1)
    spans = [(ref.span[0], siblings[i + 1].span[0]) for i, ref in enumerate(siblings[: last_kept + 1]) if ref in items]
    if last_kept < len(siblings) - 1:
        end = siblings[-1].span[1]
        comma = re.match(r"\s*,", holder.unit.text[end:]) if last_kept < 0 else None
        spans.append(
            (
                siblings[last_kept].span[1] if last_kept >= 0 else siblings[0].span[0],
                end + (comma.end() if comma else 0),
            )
        )
    return [Edit(holder.unit.key, start, end, "") for start, end in spans]


def _indented(code: str, indent: str) -> str:
    return textwrap.indent(code, indent).lstrip(" \t")


def _starts_its_line(statement: Ref) -> bool:
    start = statement.span[0]
    return not statement.unit.text[statement.unit.line_start(statement.unit.line_at(start)) : start].strip()


def insert_before(ref: Ref, code: str) -> list[Edit]:
    statement = ref.statement
    start = statement.top.start if statement.node is statement.top.node else statement.span[0]
    own_line = _starts_its_line(statement) or statement.node is statement.top.node
    text = f"{_indented(code, ref.indent)}\n{ref.indent}" if own_line else "; ".join([*code.split("\n"), ""])
    return [Edit(ref.unit.key, start, start, text)]


def insert_after(ref: Ref, code: str) -> list[Edit]:
    unit = ref.unit
    line = unit.line_at(ref.statement.span[1])
    end = unit.line_start(line) + len(unit.lines[line - 1])
    return [Edit(unit.key, end, end, "\n" + textwrap.indent(code, ref.indent))]


def replace_statement(ref: Ref, code: str) -> list[Edit]:
    return replace(ref.statement, _indented(code, ref.indent))


def remove_statement(ref: Ref) -> list[Edit]:
    statement, unit = ref.statement, ref.unit
    start, end = statement.span
    block = next(b for b in vars(statement.parent.node).values() if isinstance(b, list) and statement.node in b)
    last = unit.line_at(end)
    rest = unit.text[end : unit.line_start(last + 1)].strip()
    alone = len(block) == 1 and statement.node is not statement.top.node
    if alone or not _starts_its_line(statement) or rest.startswith(";"):
        return replace(statement, "pass")
    return [Edit(unit.key, unit.line_start(unit.line_at(start)), unit.line_start(last + 1), "")]


def remove_call(call: Ref) -> list[Edit]:
    """Take one link out of a chain of methods. `x = x.link()` goes altogether."""
    receiver, statement = call.receiver, call.statement
    assert receiver, "only a method call is a link"
    if call.parent == statement and [t.text for t in statement.children("targets")] == [receiver.text]:
        return remove_statement(call)
    start, end = receiver.span[1], call.span[1]
    between = call.unit.text[start:end].partition(".")[0]
    return [Edit(call.unit.key, start + between.rfind(")") + 1, end, "")]


def in_order(edits: Sequence[Edit]) -> list[Edit]:
    """Sorted by place. Insertions at one place keep the order in which they were given."""
    ordered = sorted(edits, key=lambda edit: (edit.unit, edit.start, edit.end))
    for first, second in zip(ordered, ordered[1:], strict=False):
        if first.unit == second.unit and second.start < first.end:
            raise Conflict(first, second)
    return ordered


def apply(text: str, edits: Sequence[Edit]) -> str:
    parts, position = [], 0
    for edit in in_order(edits):
        parts += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*parts, text[position:]])


def landed(edits: Sequence[Edit]) -> list[Edit]:
    """The same edits of one unit, with the spans that their new text has once they are applied."""
    found, shift = [], 0
    for edit in in_order(edits):
        found.append(with_fields(edit, start=edit.start + shift, end=edit.start + shift + len(edit.text)))
        shift += len(edit.text) - (edit.end - edit.start)
    return found


def original_offsets(edits: Sequence[Edit]) -> Callable[[int], int]:
    """Gives where a place in the edited text was before. New text stands for the start of what it replaced."""
    old, new = in_order(edits), landed(edits)

    def original(offset: int) -> int:
        place = bisect_right(new, offset, key=lambda edit: edit.end)
        if place < len(new) and offset >= new[place].start:
            return old[place].start
        return offset - (new[place - 1].end - old[place - 1].end if place else 0)

    return original


def original_offset(offset: int, edits: Sequence[Edit]) -> int:
    return original_offsets(edits)(offset)


def _starting(edits: list[Edit], start: int, end: int) -> slice:
    return slice(bisect_left(edits, start, key=lambda e: e.start), bisect_right(edits, end, key=lambda e: e.start))


def composed(text: str, first: Sequence[Edit], second: Sequence[Edit]) -> list[Edit]:
    """The edits of one text that do what `first` does, and then `second`, whose spans are in the edited text."""
    once, arrived = apply(text, first), landed(first)
    spans: list[list[int]] = []
    for edit in sorted([*arrived, *second], key=lambda edit: edit.start):
        if spans and edit.start <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], edit.end)
        else:
            spans.append([edit.start, edit.end])
    found, shift, earlier, later = [], 0, in_order(first), in_order(second)
    for start, end in spans:
        inner = [with_fields(e, start=e.start - start, end=e.end - start) for e in later[_starting(later, start, end)]]
        growth = sum(len(old.text) - (old.end - old.start) for old in earlier[_starting(arrived, start, end)])
        unit = (first or second)[0].unit
        found.append(Edit(unit, start - shift, end - shift - growth, apply(once[start:end], inner)))
        shift += growth
    return found


def as_tuple(ref: Ref) -> list[Edit]:
    start, end = ref.span
    return [Edit(ref.unit.key, start, start + 1, "("), Edit(ref.unit.key, end - 1, end, ")")]
