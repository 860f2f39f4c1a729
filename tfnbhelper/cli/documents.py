"""A script or a notebook as cells, and its bytes again with nothing changed but those cells."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tfnbhelper.cli.inputs import BadInput, looks_like_notebook, notebook_text, parse_notebook, read_bytes, script_text
from tfnbhelper.source.files import with_line_ends

_TOKEN = re.compile(r"[^\s,:]")
Span = tuple[int, int]


@dataclass
class Document:
    path: str
    data: bytes

    @classmethod
    def read(cls, path: str) -> Document:
        return cls(path, read_bytes(path))

    @property
    def is_script(self) -> bool:
        return self.path.lower().endswith((".py", ".pyw")) and not looks_like_notebook(self.path, self.data)

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        return (script_text if self.is_script else notebook_text)(self.path, self.data)

    def notebook(self) -> Any:
        """A script is one cell."""
        text, _ = self._decoded
        if not self.is_script:
            return parse_notebook(self.path, text)
        import nbformat

        return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(re.sub(r"\r\n?", "\n", text))])

    @cached_property
    def sources(self) -> list[str]:
        return [cell.source for cell in self.notebook().cells]

    def with_sources(self, sources: list[str]) -> bytes:
        """`sources` are those of all the notebook's cells."""
        if sources == self.sources:
            return self.data
        text, encoding = self._decoded
        if self.is_script:
            text = with_line_ends(text, sources[0])
        else:
            text = _with_cells(text, self.sources, sources)
            if [cell.source for cell in parse_notebook(self.path, text).cells] != sources:
                raise BadInput(f"the cells of {self.path} cannot be written back; save it with today's Jupyter first")
        try:
            return text.encode(encoding)
        except UnicodeError:
            raise BadInput(f"the new code has characters that {self.path} ({encoding}) cannot hold") from None


def _items(text: str, span: Span) -> Iterator[Span]:
    """The items of a valid JSON array, or the keys and values of an object in turn."""
    decoder = json.JSONDecoder()
    end = span[0] + 1
    while (token := _TOKEN.search(text, end)) and token.group() not in "]}":
        _, end = decoder.raw_decode(text, token.start())
        yield token.start(), end


def _members(text: str, span: Span) -> dict[str, Span]:
    items = list(_items(text, span))
    return {json.loads(text[slice(*key)]): value for key, value in zip(items[::2], items[1::2], strict=True)}


def _with_cells(text: str, old: list[str], new: list[str]) -> str:
    """Each changed source is written in the layout that it had."""
    top = _members(text, (text.index("{"), len(text)))
    is_old_format = "cells" not in top
    sheets = [_members(text, sheet) for sheet in _items(text, top["worksheets"])] if is_old_format else [top]
    cells = [cell for sheet in sheets for cell in _items(text, sheet["cells"])]
    parts = []
    position = 0
    is_ascii = text.isascii()
    for cell, before, after in zip(cells, old, new, strict=False):
        if before != after:
            start, end = _members(text, cell)["input" if is_old_format else "source"]
            parts += [text[position:start], _laid_out(text[start:end], after, is_ascii)]
            position = end
    return "".join([*parts, text[position:]])


def _laid_out(old: str, source: str, is_ascii: bool) -> str:
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=is_ascii)
    inner = old[1:-1]
    lead = inner[: len(inner) - len(inner.lstrip())]
    tail = inner[len(inner.rstrip()) :]
    lines = (json.dumps(line, ensure_ascii=is_ascii) for line in re.findall(r"[^\n]*\n|[^\n]+", source))
    return "[" + lead + ("," + (lead or " " * ('", "' in old))).join(lines) + tail + "]"
