"""The feature maps have become smaller than the next kernel or pool.

Each convolution without padding trims the border, and each pooling halves the size. After a few blocks nothing
is left of a small input. Pad the convolutions, use fewer blocks, or use larger inputs.

Advice: Use padding="same", fewer pooling layers or larger inputs.

Before:
    Conv2D(32, 3), MaxPooling2D()  # four times on 28 x 28

After:
    Conv2D(32, 3, padding="same"), MaxPooling2D()
"""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper.model.shapes import mark
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import shown, when, worded


@when(flaw="too small")
def word(need: Requirement) -> Finding:
    summary = need.say("The feature maps are too small for {name}.")
    if need.has.shape:
        summary = need.say("The feature maps have shrunk to {has}, too small for {name}.")
    return replace(
        worded(need, summary, origin=need.site), tensors=[mark(shown(need.has), *range(1, need.has.rank - 1))]
    )
