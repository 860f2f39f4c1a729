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
from tfnbhelper.model.message import say
from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import worded


def word(need: Requirement, best: Proposal | None) -> Finding | None:
    if need.flaw != "no such axis":
        return None
    axis = argument(need.site, "axis")
    order = argument(need.site, "perm")
    fields = {"axis": axis or 0, "pieces": argument(need.site, "num_or_size_splits"), "perm": order, **need.words}
    if order:
        summary = say("{data} is {has}, and {perm} does not order just those axes.", **fields)
    elif fields["pieces"]:
        summary = say("{data} is {has}, and its axis {axis} cannot be split evenly by {pieces}.", **fields)
    elif is_call(need.site, "squeeze"):
        summary = say("{data} is {has}, so it has no axis {axis} of size 1 to squeeze.", **fields)
    elif axis:
        summary = say("{data} is {has}, so it has no axis {axis}.", **fields)
    else:
        return None
    return worded(need, summary, origin=need.site)
