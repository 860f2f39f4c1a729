"""A NumPy reshape to the model's input has another number of values than the array.

A reshape cannot change an image's size or its number of channels. The picture must be resized, padded, cropped or
converted before, in the way that the training pictures were.

Advice: Resize the image to the model's size and colours. A reshape cannot change the number of values.

Before:
    model.predict(gray.reshape(1, 36, 40, 1))  # gray is 30 x 40

After:
    model.predict(tf.image.resize(gray[None, ..., None], (36, 40)))
"""

from __future__ import annotations

from tfnbhelper.model.shapes import count
from tfnbhelper.provenance.requirements.of_reshapes import feeds_a_model
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="reshape")
def word(need: Requirement) -> Finding | None:
    if need.case.in_framework or not feeds_a_model(need):
        return None
    summary = need.say(
        "{data} has {values} values, which no reshape can turn into the model's {wants}.", values=count(need.has.sizes)
    )
    return worded(need, summary, origin=need.site)
