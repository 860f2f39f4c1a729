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

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import count, known_count
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="reshape")
def word(need: Requirement) -> Finding | None:
    if need.name == "reshape":
        return None
    has, wants = need.has.sizes[1:], need.wants.sizes[1:]
    return worded(
        need,
        say(
            "Reshape to {wants} needs {needs} values, but each sample has {values}.",
            wants=wants,
            needs=known_count(wants),
            values=count(has),
        ),
    )
