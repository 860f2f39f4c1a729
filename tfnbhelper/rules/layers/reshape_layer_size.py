"""A Reshape layer asks for another number of values than the layer before it gives.

Reshape only regroups each sample's values. In a generator or decoder, the Dense layer before it needs exactly
as many units as the new shape has values.

Advice: Make the product of Reshape's sizes that of the previous layer's output.

Before:
    Dense(7 * 7 * 64), Reshape((7, 7, 128))

After:
    Dense(7 * 7 * 128), Reshape((7, 7, 128))
"""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import count
from tfnbhelper.proposals.finding import Finding, tensor
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators import sizes
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case


def find(case: Case) -> Finding | None:
    if not case.match_message(r"(?i)total size of (the tensor|new array) must be unchanged"):
        return None
    mismatch = mismatch_of(case)
    shapes = (
        [(side.shape or ())[1:] for side in (mismatch.has, mismatch.wants)] if mismatch else shapes_in(case.message)
    )
    if len(shapes) < 2:
        return None
    has, wants = shapes[:2]
    sentence = "Reshape to {wants} needs {needs} values, but each sample has {values}."
    summary = say(sentence, wants=wants, needs=abs(count(wants) or 0), values=count(has))
    found = first_guess(case, mismatch, sizes.set_size, sizes.fit_reshape) if mismatch else Finding("", None)
    return replace(
        found, summary=summary, tensors=[tensor("its input", (None, *has)), tensor("requested shape", (None, *wants))]
    )
