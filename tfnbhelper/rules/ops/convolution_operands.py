"""The input and the filters of a `tf.nn` convolution do not fit.

`conv2d` takes an input of (batch, height, width, channels) and filters of (height, width, channels in, channels
out), and the two channel counts must agree.

Advice: Give the input as (batch, height, width, channels), and the filters as (height, width, channels, filters).

Before:
    tf.nn.conv2d(image, kernel, 1, "SAME")  # (28, 28) and (3, 3)

After:
    tf.nn.conv2d(image[None, ..., None], kernel[..., None, None], 1, "SAME")
"""

from __future__ import annotations

from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import unaligned, when, worded


@when(consumer="convolution")
def word(need: Requirement) -> Finding | None:
    if need.has.rank != 4 or need.wants.rank != 4:
        summary = need.say("conv2d takes four axes in both, but {data} is {has} and {other} is {wants}.")
        return unaligned(need, summary)
    summary = need.say("{data} has {has[3]} channels, but {other} is made for {wants[2]}.")
    return None if need.would_hold(need.has, need.has.sizes) else worded(need, summary, involved=need.site)
