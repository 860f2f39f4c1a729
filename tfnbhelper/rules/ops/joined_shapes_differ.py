"""The tensors given to `concat` or `stack` do not line up.

`concat` needs equal ranks, and equal sizes on every axis but the one that it joins along. `stack` needs equal
shapes. A vector must become a column before it can join a matrix.

Advice: Give them the same rank, and the same sizes on every axis but the one to join along.

Before:
    tf.concat([positions, speed], axis=1)  # (64, 2) and (64,)

After:
    tf.concat([positions, speed[:, None]], axis=1)
"""

from __future__ import annotations

from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="join")
def word(need: Requirement) -> Finding:
    if need.free_axis is None:
        return worded(need, need.say("{data} is {has} and {other} is {wants}, but {name} needs equal shapes."))
    summary = need.say(
        "{data} is {has} and {other} is {wants}, so they cannot be joined along axis {axis}.", axis=need.free_axis
    )
    return worded(need, summary)
