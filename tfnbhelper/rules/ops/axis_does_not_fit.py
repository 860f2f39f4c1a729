"""An operation is told to use an axis, or a number of parts, that its tensor does not have.

Axes are counted from 0, so a matrix has the axes 0 and 1; -1 is always the last. `transpose` must list every
axis, `split` must divide the size evenly, and `squeeze` removes only axes of size 1.

Advice: Print the tensor's shape, and use an axis that it has.

Before:
    tf.reduce_mean(scores, axis=1)  # (64,)

After:
    tf.reduce_mean(scores, axis=-1)
"""

from __future__ import annotations

from tfnbhelper.library.calls import argument, is_call
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="no such axis")
def word(need: Requirement) -> Finding | None:
    axis = argument(need.site, "axis") or 0
    if order := argument(need.site, "perm"):
        summary = need.say("{data} is {has}, and {perm} does not order just those axes.", perm=order)
    elif pieces := argument(need.site, "num_or_size_splits"):
        summary = need.say(
            "{data} is {has}, and its axis {axis} cannot be split evenly by {pieces}.", axis=axis, pieces=pieces
        )
    elif is_call(need.site, "squeeze"):
        summary = need.say("{data} is {has}, so it has no axis {axis} of size 1 to squeeze.", axis=axis)
    elif axis:
        summary = need.say("{data} is {has}, so it has no axis {axis}.", axis=axis)
    else:
        return None
    return worded(need, summary, origin=need.site)
