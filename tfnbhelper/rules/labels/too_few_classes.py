"""`to_categorical` gets a class id beyond its number of classes.

With n classes the ids run from 0 to n - 1. Ids that start at 1 must be shifted first.

Advice: Number the classes from 0, or make num_classes larger than the largest id.

Before:
    keras.utils.to_categorical(y, 3)  # ids 1, 2, 3
After:
    keras.utils.to_categorical(y - 1, 3)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="encoder")
def word(need: Requirement) -> Finding:
    classes = need.wants.width or 0
    summary = say(
        "{labels} has the id {id}, but {classes} classes allow only 0 to {last}.",
        labels=need.has,
        id=need.told[1],
        classes=classes,
        last=classes - 1,
    )
    return worded(need, summary, origin=need.site)
