"""The data lacks the channel or feature axis that a layer needs.

Conv2D takes (batch, height, width, channels), and Conv1D and recurrent layers take (batch, steps, features).
Grey images and single series have one channel or feature, and that axis of size 1 must be there.

Advice: Add the axis with x[..., None], and state it in the input shape.

Before:
    model.fit(images, labels)  # (60000, 28, 28)

After:
    model.fit(images[..., None], labels)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import batched, missing_ones
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="lacks ones")
def word(need: Requirement) -> Finding:
    axes = missing_ones(batched(need.has.sizes), need.wants.sizes)
    axis = say("channel") if need.wants.rank > 3 else say("feature")
    if not axes:
        summary = need.say("{name} needs a {axis} axis, but its input is {has}.", axis=axis)
        return worded(need, summary, say("a {axis} axis is needed after this", axis=axis), origin=need.site)
    axis = say("time") if axes[-1] < need.wants.rank - 1 else axis
    summary = need.say("{data} is {has}, without the {axis} axis of size 1 that {name} takes.", axis=axis)
    return worded(need, summary, say("this axis is missing"), axes, need.has.origin)
