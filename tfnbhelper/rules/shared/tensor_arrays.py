"""The writes to TensorArrays that went into a failing operation."""

from __future__ import annotations

from tfnbhelper.rules.case import Case
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref


def writes_in(scope: Ref) -> list[Ref]:
    """The calls of `write` on a TensorArray."""
    calls = [call for call in scope.calls("write") if call.receiver and call.receiver.name]
    return [call for call in calls if calls_behind(call.receiver, "TensorArray")]


def writes_behind(case: Case) -> list[Ref]:
    if not case.evidence.in_framework or not case.says(r"(?i)shape|dimension|empty|index|indices|element"):
        return []
    arrays = case.calls_behind("TensorArray")
    return list(dict.fromkeys(w for made in arrays for w in writes_in(made.scope)))
