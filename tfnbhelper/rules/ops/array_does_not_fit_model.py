"""A NumPy reshape to the model's input has another number of values than the array.

A reshape only arranges the values that are there. They must be prepared as the training data was: a row needs the same
features, and a picture must be resized, padded, cropped or converted.

Advice: Give the model as many values for each sample as it was built for. A reshape cannot change the number of values.

Before:
    model.predict(gray.reshape(1, 36, 40, 1))  # gray is 30 x 40

After:
    model.predict(tf.image.resize(gray[None, ..., None], (36, 40)))
"""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import count
from tfnbhelper.provenance.requirements.of_reshapes import feeds_a_model
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded

_FOR_PICTURES = say("Resize the image to the model's size and colours. A reshape cannot change the number of values.")


@when(consumer="reshape")
def word(need: Requirement) -> Finding | None:
    if need.case.in_framework or not feeds_a_model(need):
        return None
    summary = need.say(
        "{data} has {values} values, which no reshape can turn into the model's {wants}.", values=count(need.has.sizes)
    )
    is_picture = need.wants.rank == 4 and 1 not in need.wants.sizes[1:3]
    return replace(worded(need, summary, origin=need.site), advice=_FOR_PICTURES if is_picture else None)
