"""How the code in the kernel differs from the user's files, and whether an error comes from that."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Literal

from tfnbhelper._walks import unique
from tfnbhelper.evidence.functions import is_same_setting
from tfnbhelper.evidence.introspection import fields, loaded
from tfnbhelper.evidence.system import autoreload_is_on
from tfnbhelper.model.diagnosis import shown_path
from tfnbhelper.model.message import Message, say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.live_history import LiveHistory
from tfnbhelper.source.effects import DEFINITIONS
from tfnbhelper.source.files import read_source
from tfnbhelper.source.history import asked_once
from tfnbhelper.source.modules import names_taken, own_modules
from tfnbhelper.source.refs import Ref, ref_of
from tfnbhelper.source.units import SourceText

_OF_OLD_NAMES = ("AttributeError", "ImportError", "ModuleNotFoundError", "TypeError")  # what old code raises elsewhere


@dataclass(frozen=True)
class Drift:
    """`name` in the kernel is not what `place` says. `source` is the module that an old value was taken from."""

    sort: Literal["old code", "old value", "renumbered"]
    name: str
    place: Ref
    code: CodeType | None = None
    source: str = ""


def caused_by_reload(case: Case, reload: Case) -> bool:
    module = reload.evidence.reload_of or ""
    unit = case.history.module(module)
    if unit and any(case.history.file(frame.filename) is unit for frame in case.evidence.frames):
        return True  # it was raised in the old code
    if case.error not in _OF_OLD_NAMES:
        return False
    defined = re.findall(r"^\s*(?:def|class) (\w+)", unit.text, flags=re.M) if unit else []
    named = re.findall(r"'([\w.]+)'|(\w+)\(\)", case.message[:500])
    return any(word in (module, *defined) for pair in named for word in pair)


def unsaved_scripts(case: Case) -> Iterator[Message]:
    """A sentence on each script of the failure whose file has another text than the one that ran."""
    script = case.history.script_of(case.failing) if case.failing else None
    for unit in unique([*(site.unit for site in case.sites), *filter(None, [script])]):
        if unit.file and case.history.text_that_ran(unit.file) and read_source(unit.file) != unit.text:
            yield say(
                "This card is about the text that ran, and {file} on disk differs from it. No fix is written to that "
                "file until you save the text in your editor, or let the editor reload the file and run it again.",
                file=shown_path(unit.file),
            )


def _of_functions(history: LiveHistory, unit: SourceText) -> Iterator[Drift]:
    definitions = [ref for s in unit.statements for ref in ref_of(history, s).walk(ast.FunctionDef)]
    for code, place in history.functions(unit):
        named = [ref for ref in definitions if ref.defined_name == code.co_name]
        if not place and not code.co_name.startswith("<"):
            yield from (Drift("old code", code.co_name, ref, code) for ref in named)
        elif place and place.has_moved:
            line = place.lines[code.co_firstlineno]
            there = [ref for ref in named if unit.line_at(ref.start) <= line <= ref.line]
            yield from (Drift("renumbered", code.co_name, ref, code) for ref in there)


def _of_globals(history: LiveHistory, name: str, unit: SourceText) -> Iterator[Drift]:
    """What the file defines and the module lacks, and settings that were edited while nothing reloads them."""
    live = fields(loaded(name))
    is_reloaded = autoreload_is_on()
    for statement in unit.statements:
        ref = ref_of(history, statement)
        if isinstance(ref.node, DEFINITIONS) and ref.defined_name not in live:
            yield Drift("old code", ref.defined_name, ref)
        elif not is_reloaded and ref.value and ref.value.literal is not None:
            for setting in (target.text for target in ref.targets if target.name):
                if _is_set_once(history, unit, setting) and not is_same_setting(live.get(setting), ref.value.literal):
                    yield Drift("old code", setting, ref)


@asked_once
def _all_texts(history: LiveHistory) -> set[str]:
    texts = {unit.text for unit in (*history.cells, *own_modules(history).values())}
    return texts | {text for cell in history.cells for text in cell.scripts.values()}


def _is_set_once(history: LiveHistory, unit: SourceText, name: str) -> bool:
    module = re.escape(Path(unit.key).stem)
    elsewhere = re.compile(rf"\.{name}\s*[-+*/]?=[^=]|global .*\b{name}\b|setattr\(\s*{module}\b")
    return sum(name in s.effects.writes for s in unit.statements) <= 1 and not any(
        map(elsewhere.search, _all_texts(history))
    )


def _of_imports(history: LiveHistory, name: str, unit: SourceText) -> Iterator[Drift]:
    """A reload binds a setting anew in its own module only."""
    live = fields(loaded(name))
    for source, alias in names_taken(name, unit):
        if not (origin := history.module(source)) or not history.may_have_changed(origin):
            continue
        theirs = fields(loaded(source))
        for taken in theirs if alias.name == "*" else theirs.keys() & {alias.name}:
            own = alias.asname or taken
            is_old = own in live and not own.startswith("_") and not is_same_setting(live[own], theirs[taken])
            if is_old and _is_set_once(history, unit, own) and _is_set_once(history, origin, taken):
                yield Drift("old value", own, Ref(history, unit, alias), source=source)


@asked_once
def drifts(case: Case) -> list[Drift]:
    """Empty outside the kernel. A module whose reload has failed has a card of its own."""
    history = case.history
    if not isinstance(history, LiveHistory) or case.evidence.reload_of or history.broken:
        return []
    if not case.in_framework and case.error not in _OF_OLD_NAMES:
        return []
    found: list[Drift] = []
    for name, unit in own_modules(history).items():
        found += _of_imports(history, name, unit)
        if history.may_have_changed(unit) and _is_imported(name):
            found += [*_of_functions(history, unit), *_of_globals(history, name, unit)]
    return found


def _is_imported(name: str) -> bool:
    """To its end."""
    return not getattr(fields(loaded(name)).get("__spec__"), "_initializing", False)


def bears_on_failure(case: Case, drift: Drift) -> bool:
    """Whether old code was running, or went into the values that failed."""
    history = case.history
    if isinstance(history, LiveHistory) and drift.code in history.running:
        return True
    behind = [*case.backward_slice, *(ref for site in case.sites for ref in site.statement.walk(ast.expr))]
    if drift.sort == "old value":
        return any(ref.name == drift.name and ref.unit is drift.place.unit for ref in behind)
    return any(drift.place.contains(ref) for ref in behind) or f"'{drift.name}'" in case.message
