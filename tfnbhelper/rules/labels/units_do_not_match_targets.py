"""The model has another number of outputs than the targets have columns.

The last layer needs one unit for each class of one-hot labels, and one for each value of a regression target.
The number is often left over from a tutorial with other data.

Advice: Give the last layer as many units as the targets have columns.

Before:
    Dense(10, activation="softmax")  # labels: (n, 6)

After:
    Dense(6, activation="softmax")
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="loss", flaw="width")
def word(need: Requirement) -> Finding:
    fields = {
        "units": need.wants.width,
        "labels": need.has,
        "columns": need.has.width if need.has.rank == need.wants.rank else 1,
    }
    summary = say("The model has {units} outputs, but {labels} has {columns} for each sample.", **fields)
    if need.wants.width == 1:
        summary = say("The model has one output, but {labels} has {columns} for each sample.", **fields)
    return worded(need, summary, say("these must be equal"))
