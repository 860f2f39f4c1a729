"""The model gives a prediction for every position, but there is one label for each sample.

Dense acts on the last axis only. On feature maps or sequences it keeps the other axes, so something before it
must flatten or pool them. A recurrent layer drops the time axis unless `return_sequences` is set.

Advice: Put Flatten or a global pooling before the last Dense, or drop the last return_sequences.

Before:
    Conv2D(16, 3), Dense(5)

After:
    Conv2D(16, 3), Flatten(), Dense(5)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import worded


def word(need: Requirement, best: Proposal | None) -> Finding | None:
    is_decoder = not best and any(step.calls("*Conv*") for step in need.wants.layers[:1])
    if need.flaw != "positions" or is_decoder:
        return None
    return worded(need, need.say("The model outputs {wants} for labels of {has}."), say("nothing removes these axes"))
