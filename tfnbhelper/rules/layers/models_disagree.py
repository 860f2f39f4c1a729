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

from tfnbhelper.model.shapes import batched
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.provenance.trails import applied_by
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded
from tfnbhelper.source.origins import resolve


@when(consumer="model", flaw="")
def word(need: Requirement) -> Finding | None:
    if not need.has.model or not need.has.ref:
        return None
    producer = applied_by(resolve(need.has.ref))
    return worded(
        need,
        need.say(
            "{producer} gives {gives}, but {name} takes {wants}.", producer=producer, gives=batched(need.has.sizes)
        ),
    )
