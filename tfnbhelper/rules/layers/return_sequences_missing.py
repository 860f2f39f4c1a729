"""A recurrent layer passes on only its last step, but the next layer needs the whole sequence.

By default LSTM and GRU return (batch, units). Every one that feeds another recurrent, convolutional, pooling or
attention layer needs `return_sequences=True`.

Advice: Give return_sequences=True to each recurrent layer that feeds another.

Before:
    LSTM(16), LSTM(8)

After:
    LSTM(16, return_sequences=True), LSTM(8)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.layers import layer_misfit
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators.arguments import set_in_some_passes
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import RECURRENT
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    refused = layer_misfit(case)
    call = refused.shaper_call(case) if refused and refused.rank == 3 and len(refused.has) == 2 else None
    if not refused or not call or call.last_identifier not in RECURRENT:
        return None
    summary = say(
        "{first} returns only its last step, {has}, but {layer} after it needs a sequence.",
        first=call,
        has=refused.has,
        layer=refused.label,
    )
    mismatch, whole = (
        mismatch_of(case),
        fix("Return the whole sequence", edits.set_argument(call, "return_sequences", "True")),
    )
    return Finding(
        summary,
        call,
        refused.tensors("the time axis is gone"),
        first_guess(case, mismatch, set_in_some_passes).fixes or [whole] if mismatch else [whole],
    )
