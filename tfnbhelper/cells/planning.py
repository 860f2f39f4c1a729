"""Finds the cheapest way to bring a fix into the live kernel. Every corrected cell goes through here."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tfnbhelper._guard import OutOfTime, time_left, time_limit
from tfnbhelper.cells.conversions import convert
from tfnbhelper.cells.costs import Cost
from tfnbhelper.cells.costs.outside import costs_outside
from tfnbhelper.cells.costs.values import costs_to_values
from tfnbhelper.cells.costs.weights import costs_to_models
from tfnbhelper.cells.keeping import Fate, fates, may_alter_network, needless_training
from tfnbhelper.cells.methods import Adoption, adopt_methods
from tfnbhelper.cells.reloading import import_statements
from tfnbhelper.cells.revision import CannotBuild, Revision
from tfnbhelper.cells.selection import Selection
from tfnbhelper.cells.state import Holding, KernelState
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.source import edits
from tfnbhelper.source.effects import IMPORTS
from tfnbhelper.source.history import History
from tfnbhelper.source.refs import ref_of
from tfnbhelper.source.units import Statement

_SHARE_FOR_WHOLE_CELLS = 0.4


@dataclass(frozen=True)
class Plan:
    selection: Selection
    fates: list[Fate]
    costs: list[Cost]
    adoption: Adoption | None = None

    @property
    def price(self) -> tuple[int, int]:
        return sum(cost.grave for cost in self.costs), len(self.costs)


def costs_of(selection: Selection, found: list[Fate], altered: bool, spared: Collection[Statement] = ()) -> list[Cost]:
    to_models = costs_to_models(selection, found, altered, spared)
    return [*to_models, *costs_to_values(selection, found), *costs_outside(selection)]


def revised(history: History, changes: Sequence[Edit]) -> Revision:
    try:
        return Revision(history, changes)
    except edits.Conflict as conflict:
        raise CannotBuild("its edits overlap") from conflict


class Planner:
    def __init__(self, source: Revision, failing: Statement, state: KernelState, recipe: FixPlan) -> None:
        self._source, self._failing, self._state, self._recipe = source, failing, state, recipe
        self._afresh = recipe.again if state.silent else ()

    def _select(
        self,
        revision: Revision,
        settled: Collection[Statement] = (),
        retrained: Collection[str] | None = (),
        also: Collection[Statement] = (),
        reloaded: Collection[str] = (),
    ) -> Selection:
        selection = Selection(revision, self._failing, self._state, settled, retrained, reloaded)
        seeds = [s for s in revision.changed if not s.unit.file and revision.left_its_mark(s)]
        selection.choose([*seeds, *import_statements(revision), *also], self._recipe.again)
        return selection

    def _plan(self, revision: Revision, settled: Collection[Statement] = (), adoption: Adoption | None = None) -> Plan:
        also = adoption.callers if adoption else ()
        selection = self._select(revision, settled, also=also)
        retrained = self._left_untrained(selection)
        kept = [fate.holding for fate in fates(selection, self._afresh) if fate.how != "lost"]
        reloaded = {name for name in selection.remade if not _all_kept(self._state.names.holdings(name), kept)}
        sparing = _optimizers_kept(selection)
        with suppress(CannotBuild):
            revision = revised(revision.original, [*revision.edits, *sparing.values()]) if sparing else revision
        if retrained or reloaded or revision is not selection.revision:
            selection = self._select(revision, settled, retrained, also, reloaded)
        if needless := needless_training(selection, fates(selection, self._afresh)):
            selection = self._select(revision, {*settled, *needless}, retrained, also, reloaded)
        spared = [s for s in selection.repeated if s.position in sparing and ".optimizer" in s.code]
        found = fates(selection, self._afresh)
        return Plan(selection, found, costs_of(selection, found, may_alter_network(selection), spared), adoption)

    def _left_untrained(self, selection: Selection) -> set[str]:
        """The names that would be used with new weights, unless their training ran again."""
        partly = ("lost", "carried") if may_alter_network(selection) else ("lost",)
        changed = {fate.name for fate in fates(selection, self._afresh) if fate.how in partly}
        return changed - {name for s in selection.tail for name in selection.trained_by(s)}

    def _converting(self) -> Plan:
        """Makes the edits to data on the values in the kernel, and leaves alone the statements that made them."""
        probe = Selection(self._source, self._failing, self._state, retrained=())
        with suppress(CannotBuild):  # what it has found by then is still of use
            probe.choose([s for s in self._source.changed if not s.unit.file], ())
        found = convert(probe, [s for s in probe.repeated if s in probe.dirty])
        if not found.settled:
            raise CannotBuild("there is nothing to convert")
        kept = [edit for edit in self._source.edits if not any(_lies_in(edit, s) for s in found.settled)]
        return self._plan(revised(self._source.original, [*kept, *found.inserted]), found.settled)

    def cheapest(self) -> Plan:
        try:
            best = self._plan(self._source)
        except CannotBuild:
            return self._converting()
        if any(cost.of_data for cost in best.costs):
            with suppress(CannotBuild):
                best = min(best, self._converting(), key=lambda plan: plan.price)
        if (
            best.fates
            and not self._afresh
            and best.selection.revision.edits[: len(self._source.edits)] == self._source.edits
        ):
            with suppress(CannotBuild):
                if adoption := adopt_methods(best.selection):
                    best = min(self._plan(self._source, adoption.makers, adoption), best, key=lambda plan: plan.price)
        return best

    def whole_cells(self) -> tuple[tuple[int, ...], list[Cost]]:
        """The cells to run once the edits are made in place, and what that costs. No cells mean a restart."""
        try:
            with time_limit(_SHARE_FOR_WHOLE_CELLS * time_left()):  # the corrected cell must not be lost to this
                return self._whole_cells()
        except (CannotBuild, OutOfTime):
            return (), [Cost("Restarting the kernel loses all that is in it.")]

    def _whole_cells(self) -> tuple[tuple[int, ...], list[Cost]]:
        """One cell may call for others."""
        revision, indices = self._source, set[int]()
        selection = self._select(revision, retrained=None)
        edited = {unit.index for unit in revision.edited if not unit.file}
        while (needed := {s.unit.index for s in selection.chosen} | edited) != indices:
            indices = needed
            whole = [s for index in indices for s in revision.statements(revision.cells[index])]
            selection.choose([s for s in whole if not isinstance(s.node, IMPORTS)], ())
        lost = [replace(fate, how="lost") for fate in fates(selection)]
        return tuple(revision.cells[index].cell or 0 for index in sorted(indices)), costs_of(selection, lost, True)


def _all_kept(holdings: Sequence[Holding], kept: list[Holding]) -> bool:
    weights = frozenset().union(*(holding.weights for holding in kept))
    return all(holding.weights <= weights for holding in holdings)


def _lies_in(edit: Edit, statement: Statement) -> bool:
    is_import = edit.start == edit.end and edit.text.startswith(("import ", "from "))
    return edit.unit == statement.unit.key and statement.start <= edit.start <= statement.end and not is_import


def _optimizers_kept(selection: Selection) -> dict[tuple[int, int], Edit]:
    """Edits that compile a model again with the optimizer that it has, by the place of that statement."""
    revision, names, found = selection.revision, selection.state.names, {}
    if selection.state.silent:
        return {}  # its momentum comes from the fault
    if any("trainable" in s.code for s in revision.changed):
        return {}  # an optimizer serves only the variables that it was built for
    for statement in selection.repeated:
        old = revision.replaced(statement) or statement
        calls = [ref_of(revision, s).value for s in (old, statement) if isinstance(s.node, ast.Expr)]
        given = [
            call.arg(0, "optimizer") for call in calls if call and call.last_identifier == "compile" and call.receiver
        ]
        if len(given) != 2 or not given[0] or not given[1] or given[0].text != given[1].text or given[0].name:
            continue
        model = ast.unparse(old.node.value.func.value)  # type: ignore[attr-defined]
        holdings = [h for name in old.effects.tunes - selection.remade for h in names.holdings(name)]
        latest = all(old is _last_compile(revision.original, name) for name in old.effects.tunes)
        if latest and any(holding.path == model and holding.steps for holding in holdings):
            found[old.position] = edits.replace(given[0], f"{model}.optimizer")[0]
    return found


def _last_compile(history: History, name: str) -> Statement | None:
    return next((s for s in reversed(history.writers(name)) if "compile" in s.effects.calls), None)
