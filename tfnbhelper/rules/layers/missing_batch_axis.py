"""One sample is given to a model, which always takes a batch.

The first axis of a model's input counts the samples. Without it, Keras takes the rows of your one sample for
a batch, and reports a shape that you never wrote. `x[None]` makes a batch of one.

Advice: Make it a batch of one with x[None].

Before:
    model.predict(image)  # (48, 64, 3)

After:
    model.predict(image[None])
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="one sample")
def word(need: Requirement) -> Finding | None:
    if need.has.data and need.has.data.is_dataset:
        return None
    summary = need.say("{data} is one sample of shape {has}, but {name} takes a batch of samples.")
    gaps = (0, need.wants.rank - 1)[: need.wants.rank - need.has.rank]
    return worded(need, summary, say("the batch axis is missing"), gaps, need.has.ref)
