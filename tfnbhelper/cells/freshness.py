"""Tells when a corrected cell no longer fits the kernel, because code that ran since has changed what it works on."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from typing import Any

from tfnbhelper.cells.costs import listed
from tfnbhelper.cells.heading import fix_id_in
from tfnbhelper.evidence.holdings import digest
from tfnbhelper.evidence.values import kind_of
from tfnbhelper.model.diagnosis import Fix
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.effects import IMPORTS
from tfnbhelper.source.history import History
from tfnbhelper.source.reach import reach
from tfnbhelper.source.units import SourceText, Statement

_MOST_NAMED = 3
_IMMUTABLE = ("number", "text", "tensor", "tuple", "module")


def changed_in_place(history: History, statement: Statement, namespace: Mapping[str, Any]) -> set[str]:
    effects = statement.effects
    names = effects.grows | effects.tunes | Dataflow(history).changes_in_place(statement)
    return {name for name in names if kind_of(namespace.get(name)) not in _IMMUTABLE}


def _changed_by(history: History, statement: Statement, namespace: Mapping[str, Any]) -> set[str]:
    if isinstance(statement.node, IMPORTS) or not history.left_its_mark(statement):
        return set()  # what a failed statement did to weights shows in their digests
    changed = changed_in_place(history, statement, namespace) | Dataflow(history).changes_through_calls(statement)
    return changed | history.binds(statement)


def _names_in(history: History, code: str) -> tuple[set[str], set[str]]:
    """The names whose values a new cell would build on, and those that it would make anew."""
    cell = SourceText(code, len(history.cells))
    history = History([*history.cells, cell], starred=history.starred)
    flow, used, made = Dataflow(history), set[str](), set[str]()
    for statement in (s for s in cell.statements if not isinstance(s.node, IMPORTS)):
        effects = statement.effects
        used |= (flow.reads(statement, late=True) | effects.grows | effects.tunes) - effects.scratch - made
        made |= history.binds(statement) - effects.scratch - used
    return used, made


def _worth_watching(names: set[str], namespace: Mapping[str, Any]) -> set[str]:
    return {name for name in names if kind_of(namespace.get(name)) != "module" and name != "_"}


def _making(history: History, name: str, end: int, namespace: Mapping[str, Any]) -> tuple[list[str], set[str]]:
    """The code that had made a name's value after `end` cells, and the code since that may have trained it."""
    steps, trainings = [], set[str]()
    has_weights = bool(digest(name, namespace.get(name)))
    for statement in (s for unit in reversed(history.cells[:end]) for s in reversed(unit.statements)):
        if name in _changed_by(history, statement, namespace):
            steps.append(statement.code)
            if name in history.binds(statement) - statement.effects.reads:
                break
        elif has_weights and statement.started and reach(history, statement).may_change_weights:
            trainings.add(statement.code)
    return steps, trainings


class Freshness:
    """It keeps names and digests, never objects. `since` is the place in the history of the first cell that counts."""

    def __init__(
        self,
        history: History,
        namespace: Mapping[str, Any],
        fixes: Iterable[Fix],
        since: int,
        searched: Iterable[Statement] = (),
    ) -> None:
        """The worker may yet find a fix for the `searched` statements."""
        self._since = since
        self.offered: dict[str, str] = {}  # the code of each fix, by its ID
        flow = Dataflow(history)
        self._names = {
            name for s in searched for name in (flow.reads(s, late=True) | s.effects.writes) - s.effects.scratch
        }
        for fix in fixes:
            self._names.update(*_names_in(history, fix.code))
        self._names = _worth_watching(self._names, namespace)
        self._digests = {name: found for name in self._names if (found := digest(name, namespace.get(name)))}

    def reason(self, history: History, namespace: Mapping[str, Any], start: int = 0, thorough: bool = True) -> str:
        """Why the fixes are out of date, or nothing. Cells before `start` are known to have changed nothing."""
        later = history.cells[max(self._since, start) :]
        for unit in later:
            if changed := {name for s in unit.statements for name in _changed_by(history, s, namespace)} & self._names:
                what = "ran a corrected cell" if fix_id_in(unit.text) else f"has changed {_some(changed)} since"
                return f"{unit.name} {what}"
        calling = [s for unit in later for s in unit.statements if not isinstance(s.node, (ast.FunctionDef, *IMPORTS))]
        if thorough or any(s.effects.calls and reach(history, s).may_change_weights for s in calling):
            if moved := {name for name, old in self._digests.items() if digest(name, namespace.get(name)) != old}:
                return f"the weights of {_some(moved)} have changed since"
        return ""

    def objection(self, history: History, namespace: Mapping[str, Any], fix_id: str) -> str:
        """Why one corrected cell must not run, or nothing. Values that the same code made again still fit it."""
        used, made = _names_in(history, self.offered[fix_id])
        later = [s for unit in history.cells[self._since :] for s in unit.statements]
        changed_by = {name: s.unit for s in later for name in _changed_by(history, s, namespace)}
        for name in sorted(_worth_watching(used | made, namespace)):
            if name in changed_by:
                if not self._is_made_as_before(history, name, namespace, name in made):
                    return f"{changed_by[name].name} has changed {name} since"
            elif name in self._digests and digest(name, namespace.get(name)) != self._digests[name]:
                return f"the weights of {name} have changed since"
        return ""

    def _is_made_as_before(self, history: History, name: str, namespace: Mapping[str, Any], is_replaced: bool) -> bool:
        """As it is after Run All in the same kernel."""
        steps, trainings = _making(history, name, len(history.cells), namespace)
        if is_replaced:  # the cells above may have used the name for something else
            earlier = {s.code for unit in history.cells[: self._since] for s in unit.statements if s.started}
            return {*steps, *trainings} <= earlier
        old_steps, old_trainings = _making(history, name, self._since, namespace)
        return steps == old_steps and trainings <= old_trainings


def _some(names: set[str]) -> str:
    return listed([*sorted(names)[:_MOST_NAMED], *["more"] * (len(names) > _MOST_NAMED)])
