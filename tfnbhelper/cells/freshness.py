"""Tells when a corrected cell no longer fits the kernel, because code that ran since has changed what it works on."""

from __future__ import annotations

import ast
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any

from tfnbhelper.cells.heading import fix_id_in
from tfnbhelper.cells.state import IMMUTABLE_KINDS
from tfnbhelper.evidence.holdings import digest
from tfnbhelper.evidence.values import kind_of
from tfnbhelper.model.diagnosis import Fix
from tfnbhelper.model.message import say
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.effects import DEFINITIONS, IMPORTS
from tfnbhelper.source.history import History
from tfnbhelper.source.reach import reach
from tfnbhelper.source.units import SourceText, Statement, statements_in

_MOST_NAMED = 3
_CELLS_KEPT = 8


def changed_in_place(history: History, statement: Statement, namespace: Mapping[str, Any]) -> set[str]:
    names = statement.effects.changes | Dataflow(history).changes_in_place(statement)
    return {name for name in names if kind_of(namespace.get(name)) not in IMMUTABLE_KINDS}


def _changed_by(history: History, statement: Statement, namespace: Mapping[str, Any]) -> set[str]:
    if isinstance(statement.node, IMPORTS) or not history.left_its_mark(statement):
        return set()  # what a failed statement did to weights shows in their digests
    changed = changed_in_place(history, statement, namespace) | Dataflow(history).changes_through_calls(statement)
    return changed | history.binds(statement)


def _names_in(history: History, code: str) -> tuple[set[str], set[str]]:
    """The names whose values a new cell would build on, and those that it would make anew."""
    cell = SourceText(code, len(history.cells))
    history = History([*history.cells, cell], starred=history.starred)
    flow = Dataflow(history)
    used = set[str]()
    made = set[str]()
    for statement in (s for s in cell.statements if not isinstance(s.node, IMPORTS)):
        effects = statement.effects
        used |= (flow.reads(statement, late=True) | effects.changes) - effects.scratch - made
        made |= history.binds(statement) - effects.scratch - used
    return used, made


def _worth_watching(names: set[str], namespace: Mapping[str, Any]) -> set[str]:
    return {name for name in names if kind_of(namespace.get(name)) != "module" and name != "_"}


def _making(history: History, name: str, end: int, namespace: Mapping[str, Any]) -> tuple[list[str], set[str]]:
    """The code that had made a name's value after `end` cells, and the code since that may have trained it."""
    steps = []
    trainings = set[str]()
    has_weights = bool(digest(name, namespace.get(name)))
    for statement in (s for unit in reversed(history.cells[:end]) for s in reversed(unit.statements)):
        if name in _changed_by(history, statement, namespace):
            steps.append(statement.code)
            if name in history.binds(statement) - statement.effects.reads:
                break
        elif has_weights and statement.started and reach(history, statement).may_change_weights:
            trainings.add(statement.code)
    return steps, trainings


class _Mentions:
    """The latest cells that bind one name, and those that change it or use it in a definition."""

    def __init__(self) -> None:
        self.cells_searched = 0
        self.binding: deque[SourceText] = deque(maxlen=_CELLS_KEPT)
        self.others: deque[SourceText] = deque(maxlen=_CELLS_KEPT)


class _ShortHistory(History):
    """It has only the cells on which a new one may build, so that its answers cost no more in a long notebook.

    They only decide what a card says. Whether a corrected cell may run is judged on the whole history.
    """

    def __init__(self, cells: list[SourceText], defining: Iterable[SourceText], mentions: Mapping[str, _Mentions]):
        super().__init__(list(defining))
        self._all, self._mentions = cells, mentions

    def statements_naming(self, name: str) -> list[Statement]:
        known = self._mentions[name]
        for statement in History(self._all[known.cells_searched :]).statements_naming(name):
            kept = known.binding if name in self.binds(statement) else known.others
            only_reads = name not in statement.effects.writes and not isinstance(statement.node, DEFINITIONS)
            if statement.unit not in kept and (kept is known.binding or not only_reads):
                kept.append(statement.unit)
        known.cells_searched = len(self._all)
        return History(sorted({*known.binding, *known.others}, key=lambda unit: unit.index)).statements_naming(name)


def _defining(cells: list[SourceText]) -> dict[str, SourceText]:
    """The latest run of each cell that may bring in code of the user's."""
    return {unit.text: unit for unit in History(cells).cells_with("def ", "import ", "run")}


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
        self._since = self._first_unchecked = since
        self._defining = _defining(history.cells)
        self._mentions: dict[str, _Mentions] = defaultdict(_Mentions)
        self.offered: dict[str, str] = {}  # the code of each fix, by its ID
        flow = Dataflow(history)
        self._names = {
            name for s in searched for name in (flow.reads(s, late=True) | s.effects.writes) - s.effects.scratch
        }
        for fix in fixes:
            self._names.update(*_names_in(history, fix.code))
        self._names = _worth_watching(self._names, namespace)
        self._digests = {name: found for name in self._names if (found := digest(name, namespace.get(name)))}

    def reason(self, history: History, namespace: Mapping[str, Any], thorough: bool) -> str:
        """Why the fixes are out of date, or nothing. After a cell has ended, it is not `thorough`."""
        later = history.cells[self._first_unchecked :]
        self._defining |= _defining(later)
        history = _ShortHistory(history.cells, self._defining.values(), self._mentions)
        for unit in later:
            if changed := {name for s in unit.statements for name in _changed_by(history, s, namespace)} & self._names:
                if fix_id_in(unit.text):
                    return say("{cell} ran a corrected cell", cell=unit.name)
                return say("{cell} has changed {names} since", cell=unit.name, names=_some(changed))
        calling = [s for s in statements_in(later) if not isinstance(s.node, (ast.FunctionDef, *IMPORTS))]
        if thorough or any(s.effects.calls and reach(history, s).may_change_weights for s in calling):
            if moved := {name for name, old in self._digests.items() if digest(name, namespace.get(name)) != old}:
                return say("the weights of {names} have changed since", names=_some(moved))
        if not thorough:
            self._first_unchecked += len(later)
        return ""

    def objection(self, history: History, namespace: Mapping[str, Any], fix_id: str) -> str:
        """Why one corrected cell must not run, or nothing. Values that the same code made again still fit it."""
        used, made = self._names_of(history, fix_id)
        later = statements_in(history.cells[self._since :])
        changed_by = {name: s.unit for s in later for name in _changed_by(history, s, namespace)}
        for name in sorted(_worth_watching(used | made, namespace)):
            if name in changed_by:
                if not self._is_made_as_before(history, name, namespace, name in made):
                    return say("{cell} has changed {names} since", cell=changed_by[name].name, names=name)
            elif name in self._digests and digest(name, namespace.get(name)) != self._digests[name]:
                return say("the weights of {names} have changed since", names=name)
        return ""

    def _names_of(self, history: History, fix_id: str) -> tuple[set[str], set[str]]:
        return _names_in(history, self.offered[fix_id])

    def _is_made_as_before(self, history: History, name: str, namespace: Mapping[str, Any], is_replaced: bool) -> bool:
        """As it is after Run All in the same kernel."""
        steps, trainings = _making(history, name, len(history.cells), namespace)
        if is_replaced:  # the cells above may have used the name for something else
            earlier = {s.code for s in statements_in(history.cells[: self._since]) if s.started}
            return {*steps, *trainings} <= earlier
        old_steps, old_trainings = _making(history, name, self._since, namespace)
        return steps == old_steps and trainings <= old_trainings


def _some(names: set[str]) -> list[str]:
    shown = sorted(names)[:_MOST_NAMED]
    return [*shown, say("more")] if len(names) > _MOST_NAMED else shown


class ReloadFreshness(Freshness):
    """Its cell runs the user's own cell again, on whatever exists by then. Only what it would replace counts."""

    def reason(self, history: History, namespace: Mapping[str, Any], thorough: bool) -> str:
        return next(filter(None, (self.objection(history, namespace, fix_id) for fix_id in self.offered)), "")

    def _names_of(self, history: History, fix_id: str) -> tuple[set[str], set[str]]:
        return set(), super()._names_of(history, fix_id)[1]
