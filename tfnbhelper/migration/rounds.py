"""Rewrites old code round by round, until nothing is left that a rewriter knows."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tfnbhelper._guard import skipped_on_error
from tfnbhelper._walks import first_of
from tfnbhelper.evidence.system import has_keras_3
from tfnbhelper.evidence.values import Value
from tfnbhelper.migration.change import Change, Rewriter
from tfnbhelper.migration.preamble import preambles
from tfnbhelper.migration.program import Age, Program, Texts
from tfnbhelper.migration.rewriters import REWRITERS
from tfnbhelper.migration.rewriters.sessions import uses_sessions
from tfnbhelper.model.diagnosis import Edit, Location
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import sentences
from tfnbhelper.model.moves import Action, Move
from tfnbhelper.source.edits import apply, composed, edits_in, original_offsets
from tfnbhelper.source.history import History
from tfnbhelper.source.origins import imported_name
from tfnbhelper.source.refs import Ref, ref_of
from tfnbhelper.source.units import SourceText, Statement

_MOST_ROUNDS = 24
_WRITTEN_FOR_PYTHON_2 = re.compile(r"^from __future__ import .*\b(print_function|division|absolute_import)\b", re.M)


@dataclass(frozen=True)
class Note:
    """A change, at its place in the text as it was."""

    rewriter: Rewriter
    change: Change
    unit: SourceText
    offset: int
    subject: Ref  # what the rewriter was looking at, which may be far from the text to change

    @property
    def statement(self) -> Statement | None:
        return self.unit.statement_at(self.offset)

    @property
    def location(self) -> Location:
        return self.unit.location(self.unit.line_at(self.offset))


def plan_of(title: str, notes: list[Note], edits: tuple[Edit, ...] = ()) -> FixPlan:
    """Each rewrite is a known cure, unless it says what it assumes."""
    consequence = sentences(*dict.fromkeys(note.change.consequence for note in notes)) or None
    assumption = sentences(*dict.fromkeys(note.change.assumption for note in notes))
    moves = (Move(Action.CURE, edits),)
    return FixPlan(title, edits, consequence, choice=bool(assumption), assumption=assumption, moves=moves)


def _subjects(program: Program, rewriter: Rewriter) -> list[Ref]:
    subjects: Any = rewriter.subjects
    return program.calls(*subjects) if isinstance(subjects[0], str) else program.of_type(*subjects)


@dataclass
class Upgrade:
    """`left` is what could not be rewritten, or is valid in both versions with another meaning."""

    edits: list[Edit] = field(default_factory=list)
    made: list[Note] = field(default_factory=list)
    left: list[Note] = field(default_factory=list)


@dataclass
class Upgrader:
    """`cells` are the places in the history of those to rewrite. `allows` may hold a change back."""

    history: History
    cells: list[int]
    modules: Mapping[str, SourceText]
    is_complete: bool = True
    is_old: bool = False
    live: Callable[[Ref], Value | None] = lambda ref: None
    allows: Callable[[Note], bool] = lambda note: True
    _edits: dict[str, list[Edit]] = field(default_factory=dict)
    _texts: dict[str, SourceText] = field(default_factory=dict)

    @cached_property
    def _originals(self) -> dict[str, SourceText]:
        return {unit.key: unit for unit in (*(self.history.cells[i] for i in self.cells), *self.modules.values())}

    def _program(self, age: Age) -> Program:
        for key, unit in self._originals.items():
            text = apply(unit.text, self._edits.get(key, []))
            if key not in self._texts or self._texts[key].text != text:
                self._texts[key] = replace(unit, text=text, stopped_at=None)
        cells = [self._texts.get(unit.key, unit) for unit in self.history.cells]
        texts = Texts(cells, {name: self._texts[unit.key] for name, unit in self.modules.items()}, self.is_complete)
        return Program(texts, list(self._texts.values()), age, self.is_complete, self._value)

    def _value(self, ref: Ref) -> Value | None:
        """What the kernel knows of an expression, if that stood there before any rewrite."""
        unit = None if self.is_complete else self._originals.get(ref.unit.key)
        if not unit:
            return None
        start = original_offsets(self._edits.get(ref.unit.key, []))(ref.start)
        statement = unit.statement_at(start)
        nodes = ref_of(self.history, statement).walk(type(ref.node)) if statement else ()
        return first_of(self.live(old) for old in nodes if old.start == start and old.text == ref.text)

    @cached_property
    def age(self) -> Age:
        plain = self._program(Age())
        standalone = any(imported_name(ref).partition(".")[0] == "keras" for ref in plain.of_type(ast.alias))
        age = Age(self.is_old, standalone, uses_sessions(plain))
        shows_age = any(_WRITTEN_FOR_PYTHON_2.search(unit.text) for unit in plain.units)
        fails = (note.change.effect == "fails" for note in self._notes(self._program(age)))
        return replace(age, is_old=self.is_old or shows_age or any(fails))

    @cached_property
    def found(self) -> list[Note]:
        """In the code as it is."""
        return list(self._notes(self._program(self.age)))

    def _notes(self, program: Program) -> Iterator[Note]:
        original = {key: original_offsets(self._edits.get(key, [])) for key in self._originals}
        for rewriter in (r for r in REWRITERS if has_keras_3() or not r.needs_keras_3):
            for ref in _subjects(program, rewriter):
                with skipped_on_error():
                    if change := rewriter.find(program, ref):
                        unit = self._originals[change.ref.unit.key]
                        offset = original[unit.key](change.ref.start)
                        change = replace(change, edits=tuple(dict.fromkeys(change.edits)))
                        yield Note(rewriter, change, unit, offset, ref)

    def _is_due(self, note: Note) -> bool:
        is_certain = note.change.effect in ("fails", "foreign")
        return bool(note.change.edits) and (is_certain or self.age.is_old) and self.allows(note)

    def _make(self, edits: list[Edit]) -> None:
        for key in dict.fromkeys(edit.unit for edit in edits):
            unit = self._originals[key]
            self._edits[key] = composed(unit.text, self._edits.get(key, []), edits_in(unit, edits))

    def _round(self, notes: list[Note]) -> list[Note]:
        """Changes that touch each other wait for the next round."""
        taken: dict[Edit, None] = {}
        places: set[tuple[str, int]] = set()
        made = []
        for note in filter(self._is_due, notes):
            new = [edit for edit in note.change.edits if edit not in taken]
            touched = {(edit.unit, offset) for edit in new for offset in range(edit.start, edit.end + 1)}
            if places.isdisjoint(touched):
                taken |= dict.fromkeys(new)
                places |= touched
                made.append(note)
        self._make(list(taken))
        return made

    def run(self) -> Upgrade:
        notes, made = self.found, []
        for _ in range(_MOST_ROUNDS):
            if not (more := self._round(notes)):
                break
            made += more
            notes = list(self._notes(self._program(self.age)))
        left = [note for note in notes if note.change.effect != "minor" and self.allows(note)]
        for _ in range(2):  # the replacements, and then the imports that these need
            self._make(preambles(self._program(self.age), self._edits))
        return Upgrade([edit for edits in self._edits.values() for edit in edits], made, left)
