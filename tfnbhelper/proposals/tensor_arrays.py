"""The writes to TensorArrays that went into a failing operation."""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref


def writes_in(scope: Ref) -> list[Ref]:
    """The calls of `write` on a TensorArray."""
    calls = [call for call in scope.calls("write") if call.receiver and call.receiver.name]
    return [call for call in calls if calls_behind(call.receiver, "TensorArray")]


def writes_behind(case: Case) -> list[Ref]:
    if not case.evidence.in_framework or not case.match_message(r"(?i)shape|dimension|empty|index|indices|element"):
        return []
    arrays = case.calls_behind("TensorArray")
    return list(dict.fromkeys(w for made in arrays for w in writes_in(made.scope)))


def dropped(writes: list[Ref]) -> Finding | None:
    lost = [(write, write.receiver) for write in writes if isinstance(write.parent.node, ast.Expr) and write.receiver]
    if not lost:
        return None
    summary = say("The result of {name}.write is thrown away, so in a graph {name} stays empty.", name=lost[0][1])
    changes = [edit for write, array in lost for edit in edits.wrap(write, f"{array.text} = ", "")]
    return Finding(summary, lost[0][0], fixes=[fix("Keep the result of write", changes)])
