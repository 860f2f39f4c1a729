"""The tensors that a merge layer joins differ in shape.

Add needs equal shapes, and Concatenate equal shapes but for one axis. A skip connection misses when a
convolution lacks padding or changes the number of filters, or when an odd size is halved and doubled again.

Advice: Use padding="same" and sizes that each pooling can halve, or resize or project one branch.

Before:
    Add()([x, Conv2D(32, 3)(x)])

After:
    Add()([x, Conv2D(32, 3, padding="same")(x)])
"""

from __future__ import annotations

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare
from tfnbhelper.proposals.finding import Finding, tensor
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators import arguments, layers, maps
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case

_SAID = r"layer requires inputs with matching shapes|Inputs have incompatible shapes|could not be broadcast together"


def find(case: Case) -> Finding | None:
    mismatch = mismatch_of(case)
    if mismatch and mismatch.consumer == "merge":
        return first_guess(
            case, mismatch, arguments.pad_convolutions, layers.add_layer, maps.project_shortcut, maps.even_out_maps
        )
    shapes = (
        shapes_in(case.message) if case.evidence.in_framework and case.match_message(_SAID) and not mismatch else []
    )
    if len(shapes) < 2:
        return None
    summary = say("One input is {a} and another is {b}, so they cannot be merged.", a=shapes[0], b=shapes[1])
    return Finding(summary, None, compare(tensor("one input", shapes[0]), tensor("another", shapes[1])))
