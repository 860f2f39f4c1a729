"""A statement that overwrites its own input has run twice.

`y = to_categorical(y)` gives another result each time that it runs. After a second run the data has an axis too
many. The code is right for a fresh kernel; load the data again and run the statement once. Giving the result
a new name keeps this from happening.

Advice: Make the value again from its source, and give the result a new name.

Before:
    y = to_categorical(y)
    y = to_categorical(y)

After:
    y = to_categorical(y)
"""

from __future__ import annotations

import re
from dataclasses import replace

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.readers import requirement_of
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Basis, Finding, fix
from tfnbhelper.rules.mismatch_words import both
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref, ref_of
from tfnbhelper.source.units import Statement

_ADDS_AXIS = r"to_categorical|one_hot|expand_dims|newaxis|None\b.*\]|\.(padded_)?batch\("
_OTHER_EFFECTS = r"transpose|moveaxis|swapaxes|\.T\b|-=? ?1\b|\.map\(|\.add\(|argmax"


def _undoing(case: Case, title: str, statements: list[Statement]) -> FixPlan | None:
    """If one cell ran twice its text is right, and only a second copy of it may be edited away."""
    changes = edits.remove_statement(ref_of(case.history, s) for s in statements)
    ids = [unit.cell_id for unit in case.history.cells if unit.cell_id]
    plan = fix(title, changes, does=Action.UNDO_RUN)
    return plan and replace(plan, in_place=all(ids.count(s.unit.cell_id or "") < 2 for s in statements))


def _added_twice(case: Case) -> Finding | None:
    """A cell of `model.add` calls, run again on the model that it had already built."""
    failing = case.failing
    call = case.call(".add", site=case.top)
    if not failing or not call or not case.in_framework:
        return None
    binder, *changers = case.history.writers(call.owner.text, failing.order) or [failing]
    own = {s.code for s in failing.unit.statements}
    earlier = [s for s in changers if s.unit not in (failing.unit, binder.unit) and s.code in own]
    if not any(s.code == failing.code for s in earlier):
        return None
    summary = say(
        "This cell has run before, so {model} already has these layers and gets them twice.", model=call.owner
    )
    plan = _undoing(case, say("Make the model again, with each layer once"), earlier)
    return Finding(summary, call, fixes=[plan], basis=Basis.STATE)


def _repeated(ref: Ref) -> list[Statement]:
    """The later runs of a statement that feeds on itself, among those that made `ref`."""
    tops = sorted({step.top for step in lineage(ref) if not step.unit.file and not step.function})
    feeding = [s for s in tops if s.effects.reads & (s.effects.binds | s.effects.grows) and s.finished]
    return [s for s in feeding if any(e.code == s.code and e.unit.index < s.unit.index for e in feeding)]


def _explains(statement: Statement, need: Requirement) -> bool:
    if need.has.rank > need.wants.rank:
        return bool(re.search(_ADDS_AXIS, statement.code))
    return bool(re.search(_OTHER_EFFECTS, statement.code)) and (not need.of_labels or min(need.told, default=0) < 0)


def _changed_twice(case: Case) -> Finding | None:
    need = requirement_of(case)
    data = need.has.data if need and (need.of_labels or need.consumer == "model") else None
    if not need or not data or not data.ref:
        return None
    twice = [s for s in _repeated(data.ref) if _explains(s, need)]
    if not twice:
        return None
    origin = ref_of(case.history, twice[0])
    earlier = [unit for unit in case.history.cells[: origin.unit.index] if origin.text in unit.text]
    first_runs = {s.code for unit in earlier for s in unit.statements if s.effects.reads & s.effects.binds}
    repeats = sorted({s for again in twice for s in again.unit.statements if s.code in first_runs})
    summary = say(
        "{statement} overwrites its own input and ran twice, so {data} was changed twice.", statement=origin, data=data
    )
    plan = _undoing(case, say("Make the data again, with that line run once"), repeats)
    return Finding(summary, origin, both(need), [plan], basis=Basis.STATE)


def find(case: Case) -> Finding | None:
    return _added_twice(case) or _changed_twice(case)
