"""The card as text, for Spyder, the terminal and the saved twin of the HTML."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Sequence

from wcwidth import wcwidth

from tfnbhelper.display import parts
from tfnbhelper.display.language import translator
from tfnbhelper.model.diagnosis import UNKNOWN, Diagnosis, Fix, TensorInfo
from tfnbhelper.model.message import say, sentences

_STYLES = {"bold": "1", "dim": "2", "struck": "9", "-": "31", "+": "32", "@": "2", "mark": "1;31", "warn": "33"}
_PLAIN = {"─": "-", "·": "-", "…": "...", "×": "x", "•": "*", "█": "#"}
_WORD_OR_WIDE = re.compile(r"(?:[^\s\u2e80-\uffff]+|\S)[，。；：、！？）]*\s*")
_STYLE_CODE = re.compile(r"\x1b\[[\d;]*m")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def width_of(text: str) -> int:
    if text.isascii() and text.isprintable():  # a large table has thousands of these
        return len(text)
    return sum(max(wcwidth(character), 0) for character in _STYLE_CODE.sub("", text))


def pad(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def aligned(rows: Sequence[Sequence[str]], gap: str = "  ") -> list[str]:
    """Indented, with each column as wide as its widest cell."""
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    return ["  " + gap.join(map(pad, row, widths)).rstrip() for row in rows]


def encodable(text: str, encoding: str | None) -> str:
    """The text for a console that cannot print every character."""

    def printable(match: re.Match[str]) -> str:
        try:
            match.group().encode(encoding or "utf-8")
        except (UnicodeError, LookupError):
            return _PLAIN.get(match.group(), "?" * width_of(match.group()))
        return match.group()

    return re.sub(r"[^\x00-\x7f]", printable, text)


def is_colour_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def _wrapped(text: str, room: int) -> list[str]:
    """English breaks at spaces, and Chinese between any two characters, but not before a mark of punctuation."""
    lines: list[str] = []
    for word in _WORD_OR_WIDE.findall(re.sub(r"[\t-\r]", " ", text)):
        if not lines or width_of(lines[-1] + word.rstrip()) > room:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


class Pen:
    def __init__(self, colour: bool = False, width: int = 88, language: str = "en") -> None:
        self.colour = colour
        self.width = max(width, 40)
        self.translate = translator(language)

    def __call__(self, text: str, style: str = "") -> str:
        text = _CONTROL.sub("?", self.translate(text))  # a name must not steer the terminal
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and style and text else text

    @classmethod
    def for_terminal(cls, colour: bool, language: str) -> Pen:
        width = min(shutil.get_terminal_size((88, 24)).columns - 1, 100)
        return cls(colour and not os.environ.get("NO_COLOR"), width, language)

    def rule(self, title: str) -> str:
        return self(f"── {title} " + "─" * max(self.width - width_of(title) - 4, 2), "dim")

    def paragraph(self, text: str, indent: int = 0, style: str = "") -> list[str]:
        lines = _wrapped(self.translate(text), max(self.width - indent, 20))
        return [" " * indent + self(line, style) for line in lines]

    def code(self, text: str) -> str:
        return text if len(text) <= 2 * self.width else text[: 2 * self.width] + "..."


def _shape_cell(row: parts.ShapeRow, columns: list[int], pen: Pen) -> str:
    if row.sizes is None:
        return pen(say("unknown rank"))
    cells = []
    for index, (size, width) in enumerate(zip(row.sizes, columns, strict=True)):
        has_comma = size and (any(row.sizes[index + 1 :]) or len(row.info.shape or ()) == 1)
        cells.append(pen(size.rjust(width), "mark" if index in row.info.marks else "") + ("," if has_comma else " "))
    return "(" + " ".join(cells) + ")"


def shape_table(tensors: Sequence[TensorInfo], pen: Pen) -> list[str]:
    rows = parts.shape_rows(tensors)
    columns = [max(map(len, column)) or 1 for column in zip(*(r.sizes for r in rows if r.sizes), strict=True)]
    grid = [(pen(row.info.name), f"{_shape_cell(row, columns, pen)}  {pen(row.about, 'dim')}") for row in rows]
    for info in tensors:
        if info.remark:
            carets = "  ".join(("^" if i in info.marks else " ") * width for i, width in enumerate(columns))
            grid.append(("", " " + pen(f"{carets.rstrip()} {pen(info.remark)}", "mark")))
    return aligned(grid)


def _source_lines(diagnosis: Diagnosis, pen: Pen) -> list[str]:
    rows = []
    for source in diagnosis.sources:
        code = f"{pen(pen.code(source.location.code))}   {pen(source.note, 'dim')}"
        rows.append((pen(source.label, "bold"), pen(parts.place_text(source.location)), code))
    return aligned(rows, "   ")


def _place_lines(diagnosis: Diagnosis, pen: Pen) -> list[str]:
    rows = [
        (f"{pad(pen(label), 7)} {pen(parts.place_text(place))}", pen(pen.code(place.code)))
        for label, place in parts.places(diagnosis)
    ]
    return aligned(rows, "   ")


def _fix_lines(fix: Fix, pen: Pen, in_full: bool) -> list[str]:
    title = f"{fix.number}. {pen(fix.title)}"
    state = pen(parts.verdict(fix))
    is_withdrawn = fix.trial == "withdrawn"
    if not is_withdrawn:
        state = f"{pen(parts.APPLICABILITY[fix.applicability])} · {state}"
    title = pen(title, "struck" if is_withdrawn else "bold")
    style = "+" if fix.trial == "passed" else "dim"
    lines = [f"  {pad(title, 44)}  {pen(state, style)}"]
    if width_of(lines[0]) > pen.width:
        lines = [f"  {title}", *pen.paragraph(state, 5, style)]
    if is_withdrawn:
        return lines
    if in_full or any(rewrite.file for rewrite in fix.rewrites):
        for sign, line in parts.diff_lines(fix):
            lines.append("     " + pen(line if sign == "@" else pen.code(f"{sign} {line}"), sign))
    lines += pen.paragraph(fix.witness or "", 5, "dim")
    lines += pen.paragraph(sentences(fix.assumption, fix.consequence), 5, "warn")
    return lines + (pen.paragraph(fix.continues, 5, "dim") if in_full else [])


def text_card(diagnosis: Diagnosis, pen: Pen | None = None, commands: bool = True) -> str:
    pen = pen or Pen()
    blocks = [
        [pen.rule(f"tfnbhelper · {diagnosis.kind}"), *pen.paragraph(diagnosis.summary, style="bold")],
        shape_table(diagnosis.tensors[: parts.MOST_TENSORS], pen),
        _source_lines(diagnosis, pen),
        _place_lines(diagnosis, pen),
    ]
    if diagnosis.provisional:
        blocks.append(pen.paragraph(parts.PROVISIONAL, 2, "dim"))
    best = diagnosis.standing_fixes[:1]
    if diagnosis.outdated:
        best = []
        blocks.append(pen.paragraph(parts.outdated(diagnosis), 2, "warn"))
    blocks.append([line for fix in diagnosis.fixes for line in _fix_lines(fix, pen, fix in best)])
    blocks.append(pen.paragraph(diagnosis.remarks, 2))
    blocks += [pen.paragraph(parts.also(other), 2, "warn") for other in diagnosis.related]
    hints = ["%tfnb fix   " + pen(say("inserts fix {number}", number=fix.number)) for fix in best]
    if diagnosis.kind != UNKNOWN:
        hints.append("%tfnb why   " + pen(say("explains this error")))
    if hints and commands:
        blocks.append(["  " + pen("       ".join(hints), "dim")])
    return one_below_another(blocks)


def one_below_another(blocks: Sequence[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block)
