"""The costs beyond the values that the cell makes: files, commands, modules and time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from tfnbhelper.cells.costs import Cost, listed
from tfnbhelper.cells.reloading import importers, reloaded_modules
from tfnbhelper.cells.repeats import Repeats
from tfnbhelper.cells.selection import Selection
from tfnbhelper.source.effects import DEFINITIONS, IMPORTS
from tfnbhelper.source.reach import reach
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


def _shown_path(path: str) -> str:
    inside = os.path.abspath(path).startswith(os.path.join(os.getcwd(), ""))
    return (os.path.relpath(path) if inside else path).removesuffix(".index")


def _files_sentence(verb: str, paths: Iterable[str]) -> str:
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
                found = list(map(_shown_path, existing(path)))
            else:
                has_run = repeats or (statement is selection.tail[0] and selection.state.names.sees_files)
                found = [f"what is at {write.path.label} ({write.path.unit.place(write.path.location.line)})"] * has_run
            files.setdefault((write.verb, repeats), []).extend(found)
    for verb in dict.fromkeys(verb for verb, _ in files):
        repeated = files.get((verb, True), [])
        if paths := repeated + files.get((verb, False), []):
            yield Cost(_files_sentence(verb, paths), bool(repeated), bool(repeated))


def _repeats(selection: Selection) -> Iterator[Cost]:
    repeats = Repeats(selection)
    for sort, sentence in _ACTS.items():
        if labels := list(dict.fromkeys(act.label for act in repeats.acts if act.sort == sort)):
            if len(labels) > _MOST_ACTS and sort == "call":
                labels[_MOST_ACTS - 1 :] = [f"{len(labels) - _MOST_ACTS + 1} more calls"]
            yield Cost(sentence.format(labels=listed(labels)), sort == "command", of_data=True)
    if repeats.changed_twice:
        yield Cost(f"Changes {listed(repeats.changed_twice)} in place a second time.", True, of_data=True)
    if files := [_shown_path(path) for path in repeats.mapped_files]:
        yield Cost(f"Writes to the mapped file {listed(files)} a second time.", True, of_data=True)
    if repeats.rebound:
        yield Cost(f"Calls code that binds {listed(repeats.rebound)} anew, so the trained weights are lost.", True)
    if files := [_shown_path(path) for path in repeats.newer_files]:
        yield Cost(f"Uses {listed(files)} again, which has been written since.", True, of_data=True)
    if repeats.read_anew:
        yield Cost(f"So {listed(repeats.read_anew)} may get other values.", of_data=True)


def _module_state(selection: Selection) -> Iterator[Cost]:
    """A reload binds all the globals of a module anew."""
    for module in reloaded_modules(selection.revision):
        bound = {name for s in module.statements for name in s.effects.binds}
        changed = bound & {name for s in module.statements for name in s.effects.changes_on_call}
        for user in importers(selection.revision, module):
            for name in (name for name in user.effects.binds if selection.state.names.kind(name) == "module"):
                tuning = [s for s in selection.flow.users(name) if s.started and name in s.effects.changes]
                changed |= bound & {word for s in tuning for word in re.findall(rf"\b{name}\.(\w+)", s.code)}
        if changed:
            file = os.path.basename(module.file or "")
            yield Cost(f"Reloads {file}, which makes {listed(sorted(changed))} anew.", True)


def _slow_cells(selection: Selection) -> Iterator[Cost]:
    history = selection.revision.original
    computing = [s for s in selection.repeated if not isinstance(s.node, (*DEFINITIONS, *IMPORTS))]
    for unit in dict.fromkeys(history.cells[s.order[0]] for s in computing if s.effects.calls):
        # The time of a cell that trains or imports is likely that of those lines.
        slow = unit.seconds > _SLOW_SECONDS * (4 if "import " in unit.text else 1)
        if slow and not any(map(selection.trained_by, unit.statements)):
            took = f"{unit.seconds / 60:.0f} minutes" if unit.seconds > 100 else f"{unit.seconds:.0f} seconds"
            yield Cost(f"Repeats lines of {unit.name}, which took {took}.", of_data=True)


def costs_outside(selection: Selection) -> list[Cost]:
    return [*_files(selection), *_repeats(selection), *_module_state(selection), *_slow_cells(selection)]
