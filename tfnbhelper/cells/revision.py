"""The history as it would read with a fix's edits made."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from tfnbhelper._walks import first_of
from tfnbhelper.model.diagnosis import Edit, Rewrite
from tfnbhelper.source.edits import apply, edits_in, original_offsets
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText, Statement


class CannotBuild(Exception):
    """No cell can be written that is sure to be right."""


class Revision(History):
    """Statements that an edit left alone are the very objects of the original history."""

    def __init__(self, original: History, edits: Sequence[Edit]) -> None:
        super().__init__(list(original.cells), original.starred)
        self.original = original
        self.edits = tuple(edits)
        self.changed: set[Statement] = set()
        self.removed: set[Statement] = set()
        self.edited: dict[SourceText, SourceText] = {}
        self._statements: dict[SourceText, list[Statement]] = {}
        for key in dict.fromkeys(edit.unit for edit in edits):
            old = original.unit(key)
            if not old:
                raise CannotBuild(f"{key} cannot be read")
            own = edits_in(old, edits)
            new = replace(old, text=apply(old.text, own), stopped_at=None)
            if not new.statements and any(line.strip()[:1] not in ("", "#", "%") for line in new.lines):
                raise CannotBuild("the edited code does not parse")
            self.edited[old] = new
            self._statements[new] = self._align(old, new, own)
            if not old.file:
                self.cells[old.index] = new

    def _align(self, old: SourceText, new: SourceText, edits: list[Edit]) -> list[Statement]:
        before = old.statements
        aligned = []
        idle = [edit for edit in edits if old.file and not edit.text]
        was_at = original_offsets(edits)
        for number, statement in enumerate(new.statements, start=-len(new.statements)):
            position = bisect_right(before, was_at(statement.start), key=lambda s: s.end)
            # An edit that changes nothing stands for code that the kernel has not yet loaded.
            is_unloaded = any(statement.start <= edit.start == edit.end < statement.end for edit in idle)
            if position < len(before) and before[position].code == statement.code and not is_unloaded:
                aligned.append(before[position])
            else:
                # A new statement sorts just ahead of the old one that it replaces or precedes.
                statement.order = (old.index, position, number)
                aligned.append(statement)
                self.changed.add(statement)
        self.removed |= set(before) - set(aligned)
        return aligned

    @property
    def changed_in_cells(self) -> list[Statement]:
        return [s for s in self.changed if not s.unit.file]

    def statements(self, unit: SourceText) -> list[Statement]:
        return self._statements.get(unit, unit.statements)

    def left_its_mark(self, statement: Statement) -> bool:
        if statement not in self.changed:
            return super().left_its_mark(statement)
        index, position, _ = statement.order
        earlier = self.original.cells[index].statements[:position]
        return not earlier or earlier[-1].finished

    def replaced(self, statement: Statement) -> Statement | None:
        """The statement of the original history in whose place a changed one stands."""
        if statement not in self.changed or statement.unit.file:
            return None
        peers = [s for s in self.changed if s.unit is statement.unit and s.position == statement.position]
        old = first_of(s for s in self.removed if not s.unit.file and s.position == statement.position)
        alike = [s for s in peers if old and s.effects.writes == old.effects.writes]
        return old if alike and statement is max(alike) else None

    def file(self, path: str) -> SourceText | None:
        return self.original.file(path)

    @property
    def rewrites(self) -> tuple[Rewrite, ...]:
        pairs = sorted(self.edited.items(), key=lambda pair: (not pair[0].file, pair[0].index))
        return tuple(Rewrite(old.cell, old.cell_id, old.file, old.text, new.text) for old, new in pairs)
