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

from dataclasses import replace

from tfnbhelper.model.message import say
from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import shown, worded


def word(need: Requirement, best: Proposal | None) -> Finding | None:
    if need.consumer != "convolution":
        return None
    if need.has.rank != 4 or need.wants.rank != 4:
        summary = say("conv2d takes four axes in both, but {data} is {has} and {other} is {wants}.", **need.words)
        return replace(worded(need, summary, origin=need.site), tensors=[shown(need.has), shown(need.wants)])
    summary = say("{data} has {has[3]} channels, but {other} is made for {wants[2]}.", **need.words)
    return None if need.would_hold(need.has, need.has.sizes) else worded(need, summary, origin=need.site)
