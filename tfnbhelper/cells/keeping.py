"""The lines with which a corrected cell keeps weights: it leaves objects alone, or carries their weights over."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from tfnbhelper.cells.heading import note
from tfnbhelper.cells.revision import Revision
from tfnbhelper.cells.selection import Selection
from tfnbhelper.cells.state import Holding, Names
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.reach import reach
from tfnbhelper.source.refs import Ref, ref_of
from tfnbhelper.source.units import KEPT, Statement

_NOT_THE_NETWORK = ("compile", "fit", "evaluate", "predict", "save", "save_weights")
_MAKES_THE_NETWORK = ("__init__", "build", "call")
_HAS_WEIGHTS = re.compile(r"Dense|Conv|LSTM|GRU|RNN|Embedding|Normalization|Attention|PReLU|add_weight")
_CARRY = """\
for _old, _new in zip({kept}, {weights}):
    if _new.shape == _old.shape:
        _new.assign(_old)
{derived}del {kept}, _old, _new"""
# A Normalization layer computes with copies of its weights.
_DERIVE = """\
for _new in {path}._flatten_layers():
    if hasattr(_new, "adapt_mean"):
        _new.finalize_state()
"""


@dataclass(frozen=True)
class Fate:
    """What becomes of one holding whose name the cell binds again."""

    name: str
    holding: Holding
    how: Literal["left alone", "carried", "lost"]
    paths: tuple[str, ...] = ()  # all that lead to one that is left alone


def edited_nodes(revision: Revision) -> list[Ref]:
    """For each edit, the innermost node of the original code around it."""
    found = []
    for edit in revision.edits:
        unit = revision.original.unit(edit.unit)
        statement = unit and unit.statement_at(edit.start)
        if statement and not re.fullmatch(r"(import|from) .*[\n;] ?", edit.text):
            top = ref_of(revision.original, statement)
            found.append(next((r for r in top.walk() if r.start <= edit.start and edit.end <= r.end), top))
    return found


def enclosing_method(ref: Ref) -> Ref | None:
    functions = [ref.at(n) for n in (ref.node, *ref.unit.ancestors(ref.node)) if isinstance(n, ast.FunctionDef)]
    return next((function for function in functions if isinstance(function.parent.node, ast.ClassDef)), None)


def may_alter_network(selection: Selection) -> bool:
    """False where a model that is built again is sure to be the same function of the same weights."""
    history, names = selection.revision.original, selection.state.names
    holders = {name for s in selection.needed for name in s.effects.binds if names.holds_weights(name)}
    behind_weights = Dataflow(history).slice(s for name in holders for s in history.writers(name, selection.start))

    def is_elsewhere(ref: Ref) -> bool:
        calls = [ref.at(node) for node in (ref.node, *ref.unit.ancestors(ref.node)) if isinstance(node, ast.Call)]
        method = enclosing_method(ref)
        builds = not method or method.defined_name in _MAKES_THE_NETWORK or _weighted_layers(method)
        in_tail = not ref.unit.file and ref.top.order >= selection.start
        unused = not ref.unit.file and isinstance(ref.top.node, ast.FunctionDef) and ref.top not in behind_weights
        return in_tail or unused or any(c.last_identifier in _NOT_THE_NETWORK for c in calls) or not builds

    return not all(map(is_elsewhere, edited_nodes(selection.revision)))


def _weighted_layers(code: Ref) -> int:
    return sum(bool(_HAS_WEIGHTS.search(call.last_identifier)) for call in code.calls())


def _adds_or_removes_weights(revision: Revision) -> bool:
    """Then the old weights and the new no longer pair up by their order."""
    sides = (revision.removed, revision.changed)
    old, new = (sum(_weighted_layers(ref_of(revision, s)) for s in side) for side in sides)
    return old != new


def _may_use(selection: Selection, statement: Statement, name: str, holding: Holding) -> bool:
    """`models["a"]` is not used by code that names only `models["b"]`."""
    if name not in selection.flow.reads(statement, late=True):
        return False
    if holding.path == name or name in selection.flow.late_reads(statement) - statement.effects.reads:
        return True
    for use in (ref for ref in ref_of(selection.revision, statement).walk(ast.Name) if ref.name == name):
        while isinstance(node := use.parent.node, ast.Subscript) and use.at(node.slice).literal is not None:
            use = use.parent
        spelled = ast.unparse(use.node)
        if holding.path.startswith(spelled) or spelled.startswith(holding.path):
            return True
    return False


def _is_wanted(selection: Selection, name: str, holding: Holding) -> bool:
    later = [s for s in selection.chosen if s.order >= selection.start or name not in s.effects.writes]
    return any(_may_use(selection, statement, name, holding) for statement in later)


def needless_training(selection: Selection, found: list[Fate]) -> set[Statement]:
    """The statements that would only give weights to objects which the cell then puts aside."""
    alone = {fate.holding.identity for fate in found if fate.how == "left alone"}

    def used(statement: Statement) -> set[int]:
        held = ((n, h) for n in selection.flow.reads(statement) for h in selection.state.names.holdings(n))
        return {h.identity for n, h in held if h.weights and not h.nested and _may_use(selection, statement, n, h)}

    simple = [s for s in selection.repeated if isinstance(s.node, ast.Expr) and selection.gives_weights(s)]
    return {statement for statement in simple if set() < used(statement) <= alone}


def _can_be_set(holding: Holding, selection: Selection, name: str) -> bool:
    return holding.path == name or (selection.state.names.kind(name) in ("dict", "list") and "." not in holding.path)


def _places(selection: Selection, holding: Holding) -> list[tuple[str, Holding]]:
    """Wherever the names that the cell binds again hold the same object."""
    held = ((name, other) for name in sorted(selection.remade) for other in selection.state.names.holdings(name))
    return [(name, other) for name, other in held if other.identity == holding.identity]


def replaced_holdings(selection: Selection) -> list[tuple[str, Holding]]:
    """Each object that the cell replaces, under its plainest name. One that is only passed on is not replaced."""
    names, remade = selection.state.names, selection.remade
    makers = [s for s in selection.repeated if any(map(names.holds_weights, selection.revision.binds(s)))]
    inputs = {name for s in makers for name in selection.flow.reads(s)} - remade
    seen = {holding.identity for name in inputs for holding in names.holdings(name)}
    scratch = {name for s in selection.repeated for name in s.effects.scratch}
    pairs = [(name, holding) for name in sorted(remade) for holding in names.holdings(name) if not holding.nested]
    found = []
    for name, holding in sorted(pairs, key=lambda pair: (pair[0] in scratch, len(pair[1].path) - len(pair[0]))):
        if holding.identity not in seen and holding.kind != "other":
            seen.add(holding.identity)
            found.append((name, holding))
    return [(name, holding) for name, holding in found if not _is_cut_from(selection, name, holding, found)]


def _is_cut_from(selection: Selection, name: str, holding: Holding, others: list[tuple[str, Holding]]) -> bool:
    """An encoder that is taken from a model has that model's weights, whatever becomes of them."""
    binder = selection.revision.binder(name, selection.start)
    sources = selection.flow.reads(binder) - {name} if binder and holding.weights and not holding.steps else set()
    return any(owner in sources and holding.weights <= whole.weights for owner, whole in others)


def _is_filled_by_the_failing_line(selection: Selection, name: str, holding: Holding) -> bool:
    """Then there is no new one ahead of that line to give the weights to."""
    failing = selection.failing
    fills = name in failing.effects.grows | selection.changes_in_place(failing)
    attributes = reach(selection.revision.original, failing).stored
    is_entry = selection.state.names.kind(name) in ("list", "dict") and holding.path != name
    return fills and (is_entry or not attributes.isdisjoint(holding.path.split(".")[1:]))


def fates(selection: Selection, afresh: Collection[str] = ()) -> list[Fate]:
    """The weights under the names in `afresh` are meant to start anew."""
    replaced = replaced_holdings(selection)
    wanted = [
        holding
        for name, holding in replaced
        if name in afresh or any(_is_wanted(selection, *place) for place in _places(selection, holding))
    ]
    in_use = frozenset().union(*(holding.weights for holding in wanted))
    altered, misaligned = may_alter_network(selection), _adds_or_removes_weights(selection.revision)
    found = []
    for name, holding in replaced:
        if not holding.has_work and not holding.steps:
            continue
        trained_anew = any(name in selection.trained_by(s) & s.effects.binds for s in selection.repeated)
        bystander = wanted and holding not in wanted and not holding.weights & in_use and holding.weights
        places = _places(selection, holding)
        if _is_filled_by_the_failing_line(selection, name, holding):
            found.append(Fate(name, holding, "lost"))
        elif bystander and all(_can_be_set(alias, selection, owner) for owner, alias in places):
            found.append(Fate(name, holding, "left alone", tuple(alias.path for _, alias in places)))
        elif holding.spoiled or holding.priming is None or misaligned or name in afresh or (altered and trained_anew):
            found.append(Fate(name, holding, "lost"))
        else:
            found.append(Fate(name, holding, "carried" if holding.has_work else "lost"))
    return found


def borrowed_names(selection: Selection) -> dict[str, Statement]:
    """Those that the cell needs in an earlier meaning, each with the last statement that does. They get theirs back."""
    found = {}
    for name in filter(selection.can_put_back, sorted(selection.remade)):
        binder = selection.revision.binder(name, selection.start)
        if not binder or binder in selection.chosen or binder in selection.settled:
            continue
        users = [s for s in selection.flow.users_between(name, (-1, 0, 0), binder.order) if s in selection.chosen]
        if users and name not in binder.effects.reads | binder.effects.scratch:
            found[name] = users[-1]
    return found


def _weights(holding: Holding) -> str:
    return f"[{holding.path}]" if holding.kind == "variable" else f"{holding.path}.weights"


def keeping_lines(selection: Selection, found: list[Fate], tf: str) -> tuple[list[str], dict[Statement, list[str]]]:
    """What must come first in the cell, and what must follow some of its statements."""
    first: list[str] = []
    after: dict[Statement, list[str]] = {}
    for fate in (fate for fate in found if fate.how != "lost"):
        holding = fate.holding
        kept = KEPT + "_".join(re.findall(r"[^\W_]+", holding.label))
        kept += str(len(first)) * any(line.startswith(kept + " ") for line in first)
        if fate.how == "left alone":
            first.append(f"{kept} = {holding.path}")
            lines = [note(f"Leave {holding.label} as it was"), " = ".join([*fate.paths, kept]), f"del {kept}"]
            place = _last_use(selection, holding)
        else:
            # Copies, since code that runs again may set a part that the old and the new one share.
            copies = f"[{holding.path}.numpy()]" if holding.kind == "variable" else f"{holding.path}.get_weights()"
            first.append(f"{kept} = {copies}")
            lines = [note(f"Carry the weights of {holding.label} over, wherever the shape stays")]
            priming = (holding.priming or "").replace("tf.zeros", f"{tf}.zeros").replace("{}", holding.path)
            lines += [f"if not {holding.path}.built:", f"    {priming}"] if priming else []
            derived = _DERIVE.format(path=holding.path) if holding.has_statistics else ""
            lines.append(_CARRY.format(kept=kept, weights=_weights(holding), derived=derived))
            place = _last_maker(selection, fate.name)
        after.setdefault(place, []).extend(lines)
    for name, place in borrowed_names(selection).items():
        first.append(f"{KEPT}{name} = {name}")
        after.setdefault(place, []).extend(
            [note(f"Leave {name} as it was"), f"{name} = {KEPT}{name}", f"del {KEPT}{name}"]
        )
    return first, after


def _last_use(selection: Selection, holding: Holding) -> Statement:
    """What is left alone comes back as early as it can, since a later line may fail."""
    places = _places(selection, holding)
    users = [s for s in selection.repeated if any(_may_use(selection, s, *place) for place in places)]
    return max([*users, *(_last_maker(selection, name) for name, _ in places)])


def _is_part_of(names: Names, part: str, whole: str) -> bool:
    return frozenset() < names.contents(part).state <= names.contents(whole).state


def _last_maker(selection: Selection, name: str) -> Statement:
    """Weights are carried over once a model is whole, and before it is used."""
    makers = [s for s in selection.repeated if name in selection.bound_by(s)]
    names = selection.state.names
    aliases = {name, *(other for other in selection.remade if _is_part_of(names, other, name))}
    changers = [s for s in selection.repeated if name in s.effects.writes | selection.changes_in_place(s)]
    changers += [s for s in selection.repeated if aliases & (s.effects.tunes | selection.changes_in_place(s))]
    return max([*makers, *(s for s in changers if not selection.gives_weights(s))])
