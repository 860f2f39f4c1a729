"""An index is beyond the size of a tensor's axis.

`tf.gather` and `tf.boolean_mask` work on the first axis unless they are given another, and indices run from 0
to the size less one.

Advice: Keep the index below the size of that axis, or index the axis that you mean.

Before:
    tf.gather(table, columns)  # (4, 10), and columns up to 9

After:
    tf.gather(table, columns, axis=1)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    gathered = case.match_message(r"indices(?:\[[\d,]*\])? = (-?\d+) is not in \[0, (\d+)\)")
    sliced = case.match_message(
        r"slice index (-?\d+) of dimension (\d+) out of bounds|Index out of range using input dim"
    )
    masked = case.match_message(r"Shapes \(.*\) and \(.*\) are incompatible") and case.call("boolean_mask")
    if not masked and (not (gathered or sliced) or not case.op or not case.op.direct):
        return None
    site = masked or case.call("gather", "embedding_lookup") or next(iter(case.candidates(ast.Subscript)[-1:]), None)
    subject = (site.arg(0, "params", "tensor") or site.child("value")) if site else None
    value = case.value(subject) or (case.op.operands[0] if case.op and case.op.operands else None)
    if not site or not subject or not value or value.shape is None:
        return None
    picks = case.value(site.arg(1, "indices", "mask"))
    shown = [tensor(subject, value), tensor(site.arg(1, "indices", "mask"), picks)]
    if masked:
        summary = say(
            "The mask does not have the size of the first axis of {subject}, which is {shape}.",
            subject=subject,
            shape=value.shape,
        )
        axes = [i for i, size in enumerate(value.shape) if i and picks and picks.shape == (size,)]
    elif gathered:
        summary = say(
            "{subject} is {shape}, so it has no row {index}.", subject=subject, shape=value.shape, index=gathered[1]
        )
        high = picks.statistics.high if picks and picks.statistics else None
        axes = [
            i
            for i, size in enumerate(value.shape)
            if i and high is not None and (size or 0) > high and site.last_identifier == "gather"
        ]
    else:
        summary, axes = (
            say("{subject} is {shape}, so {pick} is out of its range.", subject=subject, shape=value.shape, pick=site),
            [],
        )
    other = edits.set_argument(site, "axis", str(axes[0])) if len(axes) == 1 and not site.arg(None, "axis") else []
    return Finding(summary, site, shown, [fix(say("Select along axis {axis}", axis=axes[:1]), other)])
