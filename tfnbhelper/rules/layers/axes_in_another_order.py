"""The data has the right sizes in another order than the model's input.

Keras puts channels last, and steps before features; PyTorch and many file formats do the opposite. Such data
needs a transpose. A reshape would give the same shape with the values scrambled. PIL and OpenCV take sizes as
(width, height), while arrays are (height, width).

Advice: Transpose the data to the model's order, with the channels last.

Before:
    model.fit(images, labels)  # (n, 3, 32, 32)

After:
    model.fit(np.transpose(images, (0, 2, 3, 1)), labels)
"""

from __future__ import annotations

from tfnbhelper.model.shapes import batched, reordering
from tfnbhelper.proposals.changes import change_data, transpose
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.inputs import input_mismatch
from tfnbhelper.proposals.mismatches.reshapes import reshape_parts
from tfnbhelper.proposals.sizes import correct_shape
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.sizes import shape_items
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind


def find(case: Case) -> Finding | None:
    fed = input_mismatch(case)
    order = reordering(batched(fed.has), fed.wants) if fed else None
    if not fed or not order:
        return None
    summary = fed.say("{data} is {has}, but {model} takes those axes in the order {wants}.")
    shown, declared = fed.tensors("the same sizes in another order"), fed.declaration(case)
    moved = fix("Transpose the data", change_data(case, fed.data, transpose(order)))
    for call in reversed(calls_behind(fed.data.ref, "resize", "reshape")[-1:]):
        sizes = (
            reshape_parts(call)[1]
            if call.last_identifier == "reshape"
            else next(filter(None, map(shape_items, call.args[::-1])), [])
        )
        if call.last_identifier == "resize" and order == (0, 2, 1, 3) and len(sizes) == 2:
            swapped = edits.replace(call.args[-1], f"({sizes[1].text}, {sizes[0].text})")
            return Finding(summary, call, shown, [fix("Swap the width and height of the resize", swapped)])
        if (
            call.last_identifier == "reshape"
            and len(sizes) == len(order)
            and sum(size != 1 for size in fed.has[1:]) == 1
        ):
            return Finding(summary, call, shown, [moved])
    channels_last = len(fed.has) == 4 and fed.has[-1] in (1, 3, 4)
    if declared and fed.may_change_model(case):
        other = correct_shape(case, declared, fed.wants[1:], fed.has[1:])
        as_given = fix("Give the model the data's order", other.edits)
        # In a sequence either order is possible, and the data knows its own layout.
        if channels_last or (len(fed.has) == 3 and (fed.has[1] or 0) > (fed.has[2] or 0)):
            return Finding(summary, declared, shown, [as_given, moved])
    return Finding(summary, fed.data.origin, shown, [moved])
