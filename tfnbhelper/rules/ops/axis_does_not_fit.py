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

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.operands import operands_of, operation_site
from tfnbhelper.provenance.sizes import shape_items
from tfnbhelper.source import edits

_BEYOND = (
    r"Invalid reduction dimension|Expected dimension in the range|axis = -?\d+ not in"
    r"|dimension -?\d+ .{0,30}out of range|Tried to (expand dim index|squeeze dim index)"
)
_SPLIT = (
    r"evenly divide the split dimension|evenly divisible by \d+ but is \d+.{0,200}split"
    r"|Determined shape must either match|can't split axis"
)


def find(case: Case) -> Finding | None:
    given, site = operands_of(case), operation_site(case) or next(iter(case.calls()[-1:]), None)
    if not case.op or not case.op.direct or not site or not site.args:
        return None
    subject = site.args[0]
    value = case.value(subject) or next((o.value for o in given if o.value.rank), None)
    shape = value.shape if value else None
    shown, axis = [tensor(subject, value)], site.arg(2 if site.last_identifier == "split" else 1, "axis")
    if shape is None:
        return None
    if case.match_message(_BEYOND) and axis:
        summary = say("{subject} is {shape}, so it has no axis {axis}.", subject=subject, shape=shape, axis=axis)
        return Finding(
            summary,
            site,
            shown,
            [fix("Use its last axis", edits.replace(axis, "-1") if case.integer(axis) is not None else [])],
        )
    if case.match_message(
        r"transpose expects a vector of size|Dimension must be \d+ but is \d+.{0,200}[Tt]ranspose"
    ) and (perm := site.arg(1, "perm")):
        order = [case.integer(item) for item in shape_items(perm)]
        summary = say(
            "{subject} has {rank} axes, but {perm} orders {count}.",
            subject=subject,
            rank=len(shape),
            perm=perm,
            count=len(order),
        )
        kept = (
            [0, *((i or 0) + 1 for i in order)]
            if len(order) + 1 == len(shape)
            else [(i or 0) - 1 for i in order[1:]]
            if order[:1] == [0]
            else []
        )
        return Finding(
            summary,
            site,
            shown,
            [
                fix(
                    "Order the same axes for this rank",
                    edits.replace(perm, str(kept)) if len(kept) == len(shape) else [],
                )
            ],
        )
    if case.match_message(_SPLIT) and (pieces := site.arg(1, "num_or_size_splits")):
        number, along = case.integer(pieces), case.integer(axis) or 0
        summary = say(
            "Axis {axis} of {subject} has size {size}, which cannot be split as {pieces}.",
            axis=along,
            subject=subject,
            size=shape[along],
            pieces=pieces,
        )
        last = number and not axis and not (shape[-1] or 1) % number
        return Finding(
            summary,
            site,
            [mark(shown[0], along)],
            [fix("Split the last axis", edits.set_argument(site, "axis", "-1") if last else [])],
        )
    if said := case.match_message(r"Can not squeeze dim\[(\d+)\], expected a dimension of 1"):
        ones = [i for i, size in enumerate(shape) if size == 1]
        summary = say(
            "Axis {axis} of {subject} has size {size}, so it cannot be squeezed.",
            axis=said[1],
            subject=subject,
            size=shape[int(said[1])],
        )
        return Finding(
            summary,
            site,
            [mark(shown[0], int(said[1]))],
            [fix("Squeeze its axis of size 1", edits.replace(axis, str(ones[0])) if axis and len(ones) == 1 else [])],
        )
    return None
