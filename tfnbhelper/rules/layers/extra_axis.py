"""The data has an axis of size 1 that the model does not take.

It usually comes from an `expand_dims` or a reshape that was meant for another model, or for data that had no
such axis yet.

Advice: Remove the extra axis with np.squeeze, or leave out the step that added it.

Before:
    model.predict(batch[None])  # (1, 1, 28, 28, 1)

After:
    model.predict(batch)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import batched, missing_ones
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="extra ones")
def word(need: Requirement) -> Finding:
    summary = need.say("{data} is {has}, with an axis of size 1 that {name} does not take.")
    return worded(
        need,
        summary,
        say("this axis is extra"),
        missing_ones(need.wants.sizes, batched(need.has.sizes)),
        need.has.origin,
    )
