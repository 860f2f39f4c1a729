"""The writes to TensorArrays that went into a failing operation."""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper.library.calls import calls_in
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.lost_results import keeping
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref


def writes_in(scope: Ref) -> list[Ref]:
    """The calls of `write` on a TensorArray."""
    return [call for call in calls_in(scope, ".write") if call.owner.name and calls_behind(call.owner, "TensorArray")]


def writes_behind(case: Case) -> list[Ref]:
    if not case.in_framework or not case.match_message(r"(?i)shape|dimension|empty|index|indices|element"):
        return []
    return [write for made in case.calls_behind("TensorArray") for write in writes_in(made.scope)]


def dropped(writes: list[Ref]) -> Finding | None:
    lost = [write for write in writes if write.is_dropped]
    if not lost:
        return None
    summary = say("The result of {name}.write is thrown away, so in a graph {name} stays empty.", name=lost[0].owner)
    return replace(keeping(lost), summary=summary)
