"""The costs to data that the cell makes again, and that may not come out as it was."""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.cells.costs import Cost, listed
from tfnbhelper.cells.keeping import Fate, borrowed_names
from tfnbhelper.cells.selection import Selection
from tfnbhelper.source.draws import random_draws
from tfnbhelper.source.effects import DEFINITIONS, IMPORTS, last_word
from tfnbhelper.source.history import END
from tfnbhelper.source.reach import reach
from tfnbhelper.source.refs import Ref
from tfnbhelper.source.units import Order, Statement

_DRAWN_KINDS = ("array", "tensor", "table", "list", "tuple", "dict", "number", "other")
_INHERITING_KINDS = ("array", "tensor", "table", "list", "dict", "")  # the last is that of a deleted name


def _starts_a_variable(draw: Ref) -> bool:
    return any(last_word(node) == "Variable" for node in draw.unit.ancestors(draw.node))


def _drawn(selection: Selection, statement: Statement) -> set[str]:
    names, calls = selection.state.names, random_draws(reach(selection.revision, statement))
    draws = [call for call in calls if not _starts_a_variable(call)]
    if not draws:
        return set()
    made = (statement.effects.made) | statement.effects.grows
    made |= selection.changes_in_place(statement) | statement.effects.tunes
    kinds = (*_DRAWN_KINDS, *["dataset"] * any(call.last_identifier in ("shuffle", "split_dataset") for call in draws))
    from_data = "from_tensor_slices" in statement.effects.calls
    return {n for n in made if names.kind(n) in (*kinds, "") or (from_data and not names.holds_weights(n))}


def _draws(selection: Selection) -> Iterator[Cost]:
    drawn: set[str] = set()
    statements = [s for s in selection.repeated if not selection.trained_by(s)]
    for statement in statements:
        inherits = drawn & selection.flow.reads(statement)
        made = statement.effects.writes - statement.effects.scratch if inherits else set()
        drawn |= _drawn(selection, statement) | {n for n in made if selection.state.names.kind(n) in _INHERITING_KINDS}
    drawn = {name for name in drawn - borrowed_names(selection).keys() if selection.state.names.kind(name)}
    if not drawn:
        return
    users = {s for name in drawn for s in selection.flow.users(name) if s.started and s < selection.failing}
    trained = sorted(filter(selection.state.names.holds_work, {n for s in users for n in selection.trained_by(s)}))
    sentence = f"Draws {listed(sorted(drawn))} at random again"
    leak = f", so rows that {listed(trained)} has learned from may be gone or become test rows" if trained else ""
    yield Cost(sentence + leak + ".", bool(trained), of_data=True)


def _other_weights(selection: Selection, fates: list[Fate]) -> Iterator[Cost]:
    """What a model gave, it does not give again once it has learned more, or is a new one."""
    names = selection.state.names
    kept = {fate.name for fate in fates if fate.how != "lost"}
    for statement in (s for s in selection.repeated if s.effects.calls and not selection.gives_weights(s)):
        made = sorted(statement.effects.writes - statement.effects.scratch)
        values = [name for name in made if names.kind(name) in _INHERITING_KINDS[:-1] and not names.holds_weights(name)]
        for model in filter(names.holds_weights, sorted(selection.flow.reads(statement)) if values else ()):
            if _is_trained_since(selection, statement, model):
                yield Cost(f"Computes {listed(values)} again with {model}, which has been trained since.", True, True)
            elif model in selection.remade - kept and (records := statement.effects.grows.intersection(values)):
                yield Cost(f"Computes {listed(sorted(records))} again with the new {model}.", of_data=True)


def _is_trained_since(selection: Selection, statement: Statement, model: str) -> bool:
    since = selection.flow.users_between(model, statement.order, END)
    return any(s.finished and model in selection.flow.reads(s) and selection.gives_weights(s) for s in since)


def _later_changes(selection: Selection) -> Iterator[Cost]:
    """What the cell makes or sets again has lost whatever later code did to it, unless that runs again too."""
    names, first_writers = selection.state.names, dict[str, Statement]()
    for statement in (s for s in selection.repeated if not isinstance(s.node, IMPORTS)):
        for name in selection.bound_by(statement) | selection.changes_in_place(statement) | statement.effects.tunes:
            first_writers.setdefault(name, statement)
    for name in sorted(first_writers.keys() - borrowed_names(selection).keys()):
        if names.kind(name) not in ("other", "array", "list", "dict", "table", "number", "tensor", "metric"):
            continue
        since = first_writers[name].order
        sharing = [name, *_sharing_memory(selection, name, since)]
        if changers := [
            s for other in sharing for s in _skipped(selection, other, since) if _may_change(selection, s, other)
        ]:
            places = listed(s.unit.name for s in changers)
            if any(map(selection.trained_by, changers)):
                yield Cost(f"Makes {name} again, without what the training in {places} stored in it.", True)
            else:
                yield Cost(f"Makes {name} again, without any change that {places} made to it.", of_data=True)


def _skipped(selection: Selection, name: str, since: Order) -> list[Statement]:
    later = selection.flow.users_between(name, since, selection.start)
    return [s for s in later if s.started and s not in selection.chosen and s not in selection.settled]


def _sharing_memory(selection: Selection, name: str, since: Order) -> list[str]:
    """The objects that were given a value to keep, and through which it can be changed."""
    names = selection.state.names
    given = {other for s in _skipped(selection, name, since) for other in s.effects.writes} - selection.remade
    return [other for other in sorted(given) if names.contents(other).memory & names.contents(name).memory]


def _may_change(selection: Selection, statement: Statement, name: str) -> bool:
    """What a foreign package does to an object cannot be told, nor what a callback notes of a training."""
    names, code = selection.state.names, reach(selection.revision, statement)
    if statement.is_scaffolding or isinstance(statement.node, DEFINITIONS):
        return False
    rebinds = statement.effects.binds if name in selection.remade else set()
    if name in (statement.effects.grows | rebinds) - statement.effects.scratch:
        return True
    if name in selection.changes_in_place(statement):
        return True
    if name in statement.effects.tunes and not names.holds_weights(name):
        return True
    is_opaque = names.kind(name) == "metric" or any(act.sort == "handle" for act in names.contents(name).acts)
    notes_training = names.contents(name).keeps_records and selection.trained_by(statement)
    if (is_opaque or notes_training) and code.calls and not names.holds_weights(name):
        return name in selection.flow.reads(statement)
    touched = [call.receiver for call in code.foreign]
    touched += [given for call in code.foreign if call.is_dropped for given in call.args]
    return any(ref and ref.name == name for ref in touched)


def costs_to_values(selection: Selection, fates: list[Fate]) -> list[Cost]:
    return [*_draws(selection), *_other_weights(selection, fates), *_later_changes(selection)]
