"""The data has an axis of size 1 that the model does not take.

It usually comes from an `expand_dims` or a reshape that was meant for another model, or for data that had no
such axis yet.

Advice: Remove the extra axis with np.squeeze, or leave out the step that added it.

Before:
    model.predict(batch[None])  # (1, 1, 28, 28, 1)

After:
    model.predict(batch)
"""

from __future__ import annotations

from tfnbhelper.model.shapes import batched, fits, missing_ones
from tfnbhelper.proposals.changes import change_data, drop_axes
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.inputs import input_mismatch
from tfnbhelper.provenance.case import Case


def find(case: Case) -> Finding | None:
    fed = input_mismatch(case)
    if not fed:
        return None
    leading = fed.has[:1] == (1,) and fits(fed.has[1:], fed.wants)
    axes = (0,) if leading else missing_ones(fed.wants, batched(fed.has))
    if not axes:
        return None
    summary = fed.say("{data} is {has}, with an axis of size 1 that {model} does not take.")
    changes = change_data(case, fed.data, drop_axes(axes), keep=leading)
    return Finding(
        summary,
        fed.data.origin,
        fed.tensors("this axis is extra", axes),
        [fix("Drop that axis", changes)],
    )
