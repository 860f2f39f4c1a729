"""Names whatever running a selection of statements would lose."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from tfnbhelper.cells.holders import left_behind
from tfnbhelper.cells.keeping import Fate, borrowed_names, replaced_holdings
from tfnbhelper.cells.reloading import importers, reloaded_modules
from tfnbhelper.cells.repeats import Repeats
from tfnbhelper.cells.selection import Selection
from tfnbhelper.cells.state import Holding
from tfnbhelper.source.draws import random_draws
from tfnbhelper.source.effects import IMPORTS, last_word
from tfnbhelper.source.history import END
from tfnbhelper.source.reach import reach
from tfnbhelper.source.refs import Ref
from tfnbhelper.source.units import Statement
from tfnbhelper.source.writes import ANYTHING, existing, spelled_path, writes_of

_SLOW_SECONDS = 30
_MOST_FILES = 6
_MOST_ACTS = 6
_ACTS = {
    "command": "Runs the command {labels} again.",
    "call": "Runs {labels} again, which may change or delete files or other data.",
    "handle": "Uses {labels} again, which may change or delete files or other data.",
    "iterator": "Goes on with {labels}, without the items that were already taken from it.",
}
_SET_WEIGHTS = {"load_weights", "set_weights", "restore", "assign", "adapt"}
_MAKE_TABLES = {"TextVectorization", "StringLookup", "IntegerLookup", "Discretization"}
_DRAWN_KINDS = ("array", "tensor", "table", "list", "tuple", "dict", "number", "other")
_INHERITING_KINDS = ("array", "tensor", "table", "list", "dict", "")  # the last is that of a deleted name


@dataclass(frozen=True)
class Cost:
    """A `grave` one is worth another fix: it loses what cannot simply be computed again."""

    sentence: str
    grave: bool = False
    of_data: bool = False  # converting the values that are there may spare it


def listed(words: Iterable[str]) -> str:
    *most, last = dict.fromkeys(words)
    return f"{', '.join(most)} and {last}" if most else last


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


def _starts_a_variable(draw: Ref) -> bool:
    return any(last_word(node) == "Variable" for node in draw.unit.ancestors(draw.node))


def _drawn(selection: Selection, statement: Statement) -> set[str]:
    names, calls = selection.state.names, random_draws(reach(selection.revision, statement))
    draws = [call for call in calls if not _starts_a_variable(call)]
    if not draws:
        return set()
    made = (statement.effects.binds - statement.effects.scratch) | statement.effects.grows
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
    users = {s for name in drawn for s in selection.flow.users(name) if s.started and s.order < selection.failing.order}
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


def _weights_set_back(selection: Selection) -> Iterator[Cost]:
    """A builder may load weights into a base that the cell does not make anew, and that has learned since."""
    names, revision = selection.state.names, selection.revision
    for statement in (s for s in selection.repeated if reach(revision, s).words & _SET_WEIGHTS):
        changed = (statement.effects.tunes | selection.changes_in_place(statement)) - selection.remade
        worked = sorted(filter(names.holds_work, changed))
        later = (s for unit in revision.cells[statement.order[0] :] for s in revision.statements(unit))
        if worked and any(s.order > statement.order and s.finished and selection.gives_weights(s) for s in later):
            yield Cost(f"Sets the weights of {listed(worked)} again, so its training since then is lost.", True)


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
        if names.kind(name) not in ("other", "array", "list", "dict", "table", "number", "tensor"):
            continue
        later = selection.flow.users_between(name, first_writers[name].order, selection.start)
        skipped = [s for s in later if s.started and s not in selection.chosen and s not in selection.settled]
        if changers := [s for s in skipped if _may_change(selection, s, name)]:
            places = listed(s.unit.name for s in changers)
            if any(map(selection.trained_by, changers)):
                yield Cost(f"Makes {name} again, without what the training in {places} stored in it.", True)
            else:
                yield Cost(f"Makes {name} again, without any change that {places} made to it.", of_data=True)


def _may_change(selection: Selection, statement: Statement, name: str) -> bool:
    """What a foreign package does to an object cannot be told, nor what a callback notes of a training."""
    names, code = selection.state.names, reach(selection.revision, statement)
    if statement.is_scaffolding or isinstance(statement.node, (ast.FunctionDef, ast.ClassDef)):
        return False
    if name in (statement.effects.grows | statement.effects.binds) - statement.effects.scratch:
        return True
    if name in selection.changes_in_place(statement):
        return True
    if name in statement.effects.tunes and not names.holds_weights(name):
        return True
    is_handle = any(act.sort == "handle" for act in names.contents(name).acts)
    notes_training = names.contents(name).keeps_records and selection.trained_by(statement)
    if (is_handle or notes_training) and code.calls and not names.holds_weights(name):
        return name in selection.flow.reads(statement)
    touched = [call.receiver for call in code.foreign]
    touched += [given for call in code.foreign if isinstance(call.parent.node, ast.Expr) for given in call.args]
    return any(ref and ref.name == name for ref in touched)


def shown_path(path: str) -> str:
    inside = os.path.abspath(path).startswith(os.path.join(os.getcwd(), ""))
    return (os.path.relpath(path) if inside else path).removesuffix(".index")


def files_sentence(verb: str, paths: Iterable[str]) -> str:
    shown = list(dict.fromkeys(paths))
    if len(shown) > _MOST_FILES:
        shown[_MOST_FILES - 1 :] = [f"{len(shown) - _MOST_FILES + 1} more files, up to {shown[-1]}"]
    return f"{verb.capitalize()} {listed(shown)}."


def _files(selection: Selection) -> Iterator[Cost]:
    files: dict[tuple[str, bool], list[str]] = {}
    for statement in (*selection.repeated, *selection.tail):
        repeats = statement.order < selection.start
        for write in writes_of(reach(selection.revision, statement)):
            path = spelled_path(write.path, selection.state.names.path)
            if os.path.basename(path).strip(ANYTHING + ".") and selection.state.names.sees_files:
                found = list(map(shown_path, existing(path)))
            else:
                has_run = repeats or (statement is selection.tail[0] and selection.state.names.sees_files)
                found = [f"what is at {write.path.label} ({write.path.unit.place(write.path.location.line)})"] * has_run
            files.setdefault((write.verb, repeats), []).extend(found)
    for verb in dict.fromkeys(verb for verb, _ in files):
        repeated = files.get((verb, True), [])
        if paths := repeated + files.get((verb, False), []):
            yield Cost(files_sentence(verb, paths), bool(repeated), bool(repeated))


def _repeats(selection: Selection) -> Iterator[Cost]:
    repeats = Repeats(selection)
    for sort, sentence in _ACTS.items():
        if labels := list(dict.fromkeys(act.label for act in repeats.acts if act.sort == sort)):
            if len(labels) > _MOST_ACTS and sort == "call":
                labels[_MOST_ACTS - 1 :] = [f"{len(labels) - _MOST_ACTS + 1} more calls"]
            yield Cost(sentence.format(labels=listed(labels)), sort == "command", of_data=True)
    if repeats.changed_twice:
        yield Cost(f"Changes {listed(repeats.changed_twice)} in place a second time.", True, of_data=True)
    if files := [shown_path(path) for path in repeats.mapped_files]:
        yield Cost(f"Writes to the mapped file {listed(files)} a second time.", True, of_data=True)
    if repeats.rebound:
        yield Cost(f"Calls code that binds {listed(repeats.rebound)} anew, so the trained weights are lost.", True)
    if files := [shown_path(path) for path in repeats.newer_files]:
        yield Cost(f"Uses {listed(files)} again, which has been written since.", True, of_data=True)


def _module_state(selection: Selection) -> Iterator[Cost]:
    """A reload binds all the globals of a module anew."""
    for module in reloaded_modules(selection.revision):
        bound = {name for s in module.statements for name in s.effects.binds}
        changed = bound & {name for s in module.statements for name in s.effects.changes_on_call}
        for user in importers(selection.revision, module):
            for name in (name for name in user.effects.binds if selection.state.names.kind(name) == "module"):
                tuning = [
                    s for s in selection.flow.users(name) if s.started and name in s.effects.grows | s.effects.tunes
                ]
                changed |= bound & {word for s in tuning for word in re.findall(rf"\b{name}\.(\w+)", s.code)}
        if changed:
            file = os.path.basename(module.file or "")
            yield Cost(f"Reloads {file}, which makes {listed(sorted(changed))} anew.", True)


def _slow_cells(selection: Selection) -> Iterator[Cost]:
    history = selection.revision.original
    computing = [s for s in selection.repeated if not isinstance(s.node, (ast.FunctionDef, ast.ClassDef, *IMPORTS))]
    for unit in dict.fromkeys(history.cells[s.order[0]] for s in computing if s.effects.calls):
        # The time of a cell that trains or imports is likely that of those lines.
        slow = unit.seconds > _SLOW_SECONDS * (4 if "import " in unit.text else 1)
        if slow and not any(map(selection.trained_by, unit.statements)):
            took = f"{unit.seconds / 60:.0f} minutes" if unit.seconds > 100 else f"{unit.seconds:.0f} seconds"
            yield Cost(f"Repeats lines of {unit.name}, which took {took}.", of_data=True)


def costs_of(selection: Selection, fates: list[Fate], altered: bool, spared: Collection[Statement] = ()) -> list[Cost]:
    """`spared` are the calls of `compile` that keep their optimizer."""
    compiled = list(_compiled_again(selection, spared))
    return [
        *_weights(fates, altered),
        *_tables(selection),
        *_optimizers(fates, compiled),
        *_holders(selection, fates, compiled),
        *_training(selection),
        *_draws(selection),
        *_other_weights(selection, fates),
        *_weights_set_back(selection),
        *_later_changes(selection),
        *_files(selection),
        *_repeats(selection),
        *_module_state(selection),
        *_slow_cells(selection),
    ]
