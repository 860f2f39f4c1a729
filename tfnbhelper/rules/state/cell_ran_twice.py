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

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Basis, Finding
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.readers import requirement_of
from tfnbhelper.rules.wording import both
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref, ref_of
from tfnbhelper.source.units import Statement

_ADDS_AXIS = re.compile(r"to_categorical|one_hot|expand_dims|newaxis|None\b.*\]|\.(padded_)?batch\(")
_OTHER_EFFECTS = re.compile(r"transpose|moveaxis|swapaxes|\.T\b|-=? ?1\b|\.map\(|\.add\(|argmax")


def _repeated(case: Case, ref: Ref) -> list[Statement]:
    """The later runs of a statement that feeds on itself, among those that made `ref`."""
    tops = sorted({r.top for r in lineage(ref) if not r.unit.file and not r.function}, key=lambda s: s.order)
    feeding = [s for s in tops if s.effects.reads & (s.effects.binds | s.effects.grows) and s.finished]
    return [s for i, s in enumerate(feeding) if any(e.code == s.code and e.unit is not s.unit for e in feeding[:i])]


def _undoing(title: str, statements: list[Statement], case: Case) -> FixPlan:
    """If one cell ran twice its text is right, and only a second copy of it may be edited away."""
    changes = [edit for s in statements for edit in edits.remove_statement(ref_of(case.history, s))]
    ids = [unit.cell_id for unit in case.history.cells]
    rerun = any(s.unit.cell_id and ids.count(s.unit.cell_id) > 1 for s in statements)
    return FixPlan(title, tuple(changes), in_place=not rerun)


def _added_twice(case: Case) -> Finding | None:
    """A cell of `model.add` calls, run again on the model that it had already built."""
    failing = case.failing
    call = case.call("add", site=case.top) if failing and case.evidence.in_framework else None
    if not failing or not call or not call.receiver or not call.receiver.name:
        return None
    binder, *changers = case.history.writers(call.receiver.name, failing.order) or [failing]
    own = {s.code for s in failing.unit.statements}
    earlier = [s for s in changers if s.unit is not failing.unit and s.unit is not binder.unit and s.code in own]
    if not any(s.code == failing.code for s in earlier):
        return None
    summary = say(
        "This cell has run before, so {model} already has these layers and gets them twice.", model=call.receiver
    )
    return Finding(
        summary, call, fixes=[_undoing("Make the model again, with each layer once", earlier, case)], basis=Basis.STATE
    )


def find(case: Case) -> Finding | None:
    if added := _added_twice(case):
        return added
    need = requirement_of(case)
    if not need or not need.has.data or not (need.of_labels or need.consumer == "model"):
        return None
    data, shown, extra = need.has.data, both(need), need.has.rank > need.wants.rank
    pattern = _ADDS_AXIS if extra else _OTHER_EFFECTS if not need.of_labels or min(need.told, default=0) < 0 else None
    twice = [s for s in _repeated(case, data.ref) if pattern.search(s.code)] if data.ref and pattern else []
    if not twice:
        return None
    again = twice[0]
    first_runs = {
        s.code for unit in case.history.cells[: again.unit.index] if again.code in unit.text for s in unit.statements
    }
    units = dict.fromkeys(s.unit for s in twice)
    repeats = [
        s for unit in units for s in unit.statements if s.code in first_runs and s.effects.reads & s.effects.binds
    ]
    origin = ref_of(case.history, again)
    summary = say(
        "{statement} overwrites its own input and ran twice, so {data} was changed twice.",
        statement=origin,
        data=data.label,
    )
    return Finding(
        summary,
        origin,
        shown,
        [_undoing("Make the data again, with that line run once", repeats, case)],
        basis=Basis.STATE,
    )
