"""A class id is outside the range that the model's outputs cover.

With n outputs, the sparse loss accepts the ids 0 to n - 1. Ids that start at 1 must be shifted, and a head with
too few units widened. A single sigmoid output goes with the binary loss. On a GPU this fault raises nothing,
and the loss becomes NaN.

Advice: Number the classes from 0, and give the last layer one unit for each.

Before:
    model.fit(x, y)  # three outputs, and ids 1, 2, 3

After:
    model.fit(x, y - 1)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(of_labels=True, about="range")
def word(need: Requirement) -> Finding:
    (low, high) = need.told
    units = need.wants.width or 0
    fields = {
        "labels": need.has,
        "low": low,
        "high": high,
        "units": units,
        "last": units - 1,
        "id": low if low < 0 else high,
    }
    summary = say("{labels} has the id {id}, but {units} outputs allow only 0 to {last}.", **fields)
    if need.numbers and not need.numbers.whole:
        summary = need.say("{data} holds fractions, but {name} takes them for class ids.")
    elif need.numbers:
        summary = say("{labels} has ids from {low} to {high}, but {units} outputs allow only 0 to {last}.", **fields)
    return worded(need, summary, origin=need.has.origin)
