"""One model's output is fed to another that takes a different shape.

A generator must produce just what the discriminator takes, and a decoder take just what the encoder gives.
Follow the sizes through the first model: strides and missing padding are the usual reasons.

Advice: Make the first model's output the shape of the second one's input.

Before:
    generator = Sequential([Input((16,)), Dense(700)])  # the discriminator takes 784

After:
    generator = Sequential([Input((16,)), Dense(784)])
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import batched
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators import arguments, sizes
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.origins import resolve


def find(case: Case) -> Finding | None:
    mismatch = mismatch_of(case)
    data = mismatch.has.data if mismatch and mismatch.consumer == "model" else None
    made = resolve(data.ref) if data and data.ref else None
    func = (
        (made.receiver if made.last_identifier == "predict" else made.child("func")) if made and made.is_call else None
    )
    if not mismatch or not func or not case.model_at(func):
        return None
    has, consumer = batched(mismatch.has.shape or ()), mismatch.wants.label.removeprefix("input of ")
    summary = say(
        "{producer} gives {has}, but {model} takes {wants}.",
        producer=func,
        has=has,
        model=consumer,
        wants=mismatch.wants.shape,
    )
    return first_guess(case, mismatch, sizes.set_size, sizes.regrow, arguments.pad_convolutions, summary=summary)
