"""The costs to models: weights, optimizers, training, and the names that hold them."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from tfnbhelper.cells.costs import Cost, listed
from tfnbhelper.cells.holders import left_behind
from tfnbhelper.cells.keeping import Fate, replaced_holdings
from tfnbhelper.cells.selection import Selection
from tfnbhelper.cells.state import Holding
from tfnbhelper.source.reach import reach
from tfnbhelper.source.units import Statement

_MAKE_TABLES = {"TextVectorization", "StringLookup", "IntegerLookup", "Discretization"}
_SET_WEIGHTS = {"load_weights", "set_weights", "restore", "assign", "adapt"}


def _weights(fates: list[Fate], altered: bool) -> Iterator[Cost]:
    lost = [fate.holding.label for fate in fates if fate.how == "lost" and fate.holding.has_work]
    if lost:
        yield Cost(f"Builds {listed(lost)} again, so {'their' if lost[1:] else 'its'} trained weights are lost.", True)
    if altered and (carried := [fate.holding.label for fate in fates if fate.how == "carried"]):
        what = "weights whose shape stays are carried over, and the others are lost"
        yield Cost(f"Builds {listed(carried)} again: {what}.", True)


def _compiled_again(selection: Selection, spared: Collection[Statement]) -> Iterator[tuple[str, Holding]]:
    """The models that stay, and get a new optimizer."""
    names = selection.state.names
    for statement in selection.repeated:
        code = reach(selection.revision, statement)
        used = selection.flow.reads(statement) - selection.remade
        if statement in spared or "compile" not in code.words or any(names.kind(n) == "optimizer" for n in used):
            continue
        held = [(name, holding) for name in sorted(used) for holding in names.holdings(name) if not holding.nested]
        compiled = {ast.unparse(c.receiver.node) for c in code.calls if c.last_identifier == "compile" and c.receiver}
        named = [(name, holding) for name, holding in held if holding.path in compiled]
        yield from named if len(named) == len(compiled) else held


def _optimizers(fates: list[Fate], compiled: list[tuple[str, Holding]]) -> Iterator[Cost]:
    reset = [fate.holding for fate in fates if fate.how != "left alone"] + [holding for _, holding in compiled]
    stepped = [h.label if h.kind == "optimizer" else f"the optimizer of {h.label}" for h in reset if h.steps]
    if stepped:
        yield Cost(f"Resets {listed(stepped)}, with its momentum and its place in any schedule.", True)


def _holders(selection: Selection, fates: list[Fate], compiled: list[tuple[str, Holding]]) -> Iterator[Cost]:
    names = selection.state.names
    alone = {fate.holding.identity for fate in fates if fate.how == "left alone"}
    inputs = {name for s in selection.repeated if s in selection.dirty for name in selection.flow.reads(s)}
    passed_on = frozenset[int]().union(*(names.contents(name).parts for name in inputs - selection.remade))
    old = [
        (name, h.label, (h.weights | h.optimizers | {h.identity}) - passed_on)
        for name, h in replaced_holdings(selection)
        if h.identity not in alone
    ]
    old += [(name, f"optimizer of {h.label}", h.optimizers) for name, h in compiled]
    for name, label, parts in old:
        holders = left_behind(selection, name, parts)
        stays = names.contents(name).parts - parts if name not in selection.remade else frozenset()
        if holders := [holder for holder in holders if not _holds_model(selection, holder, stays)]:
            yield Cost(f"Leaves {listed(holders)} with the old {label}.")


def _holds_model(selection: Selection, holder: str, stays: frozenset[int]) -> bool:
    """Then it sees the model's new optimizer, unless it holds the old one by itself too."""
    held = selection.state.names.holdings(holder)
    return any(h.identity in stays for h in held) and not any(h.kind == "optimizer" for h in held)


def _tables(selection: Selection) -> Iterator[Cost]:
    """A vocabulary is no weight, so only the line that made it brings it back."""
    words = {word for s in selection.chosen for word in reach(selection.revision, s).words}
    if not words & {"adapt", "set_vocabulary", "load_model"} and words & _MAKE_TABLES:
        if labels := [holding.label for _, holding in replaced_holdings(selection) if holding.has_tables]:
            yield Cost(f"Builds {listed(labels)} again, without the vocabulary or the bins that it had learned.", True)


def _training(selection: Selection) -> Iterator[Cost]:
    ran = selection.repeated + selection.tail * selection.state.silent
    again = [s for s in ran if selection.trained_by(s) or _trains_own_model(selection, s)]
    again += selection.tail[:1] if selection.state.failed_after_training else []
    if again:
        subjects = sorted({name for s in again for name in selection.trained_by(s) - s.effects.scratch})
        whose = f" of {listed(subjects)}" if subjects else ""
        places = listed(s.unit.name for s in again)
        yield Cost(f"The training{whose} that had been done in {places} runs again.", True, of_data=True)


def _trains_own_model(selection: Selection, statement: Statement) -> bool:
    code = reach(selection.revision, statement)
    is_deleted = selection.state.names.sees_files and "" in map(selection.state.names.kind, statement.effects.tunes)
    return code.trains and (is_deleted or bool(code.words & {"compile", "gradient"}))


def _weights_set_back(selection: Selection, fates: list[Fate]) -> Iterator[Cost]:
    """A builder may load weights into a base that the cell does not make anew, and that has learned since."""
    names, revision = selection.state.names, selection.revision
    carried = frozenset[int]().union(*(fate.holding.weights for fate in fates if fate.how == "carried"))
    for statement in (s for s in selection.repeated if reach(revision, s).words & _SET_WEIGHTS):
        used = selection.flow.reads(statement) - selection.remade
        worked = [
            name for name in sorted(used) if any(h.has_work and h.weights - carried for h in names.holdings(name))
        ]
        later = (s for unit in revision.cells[statement.order[0] :] for s in revision.statements(unit))
        if worked and any(s > statement and s.finished and selection.gives_weights(s) for s in later):
            yield Cost(f"May set the weights of {listed(worked)} again, and so undo later training.", True)


def costs_to_models(
    selection: Selection, fates: list[Fate], altered: bool, spared: Collection[Statement]
) -> list[Cost]:
    """`spared` are the calls of `compile` that keep their optimizer."""
    compiled = list(_compiled_again(selection, spared))
    return [
        *_weights(fates, altered),
        *_tables(selection),
        *_weights_set_back(selection, fates),
        *_optimizers(fates, compiled),
        *_holders(selection, fates, compiled),
        *_training(selection),
    ]
