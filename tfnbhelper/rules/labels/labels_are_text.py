"""The labels are strings, and the loss needs numbers.

Classes must be numbered from 0 before training, with the same numbers for every split.

Advice: Turn the labels into class ids, for instance with np.unique(labels, return_inverse=True).

Before:
    model.fit(x, genres)

After:
    class_names = np.unique(genres)
    model.fit(x, np.searchsorted(class_names, genres))
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="text")
def word(need: Requirement) -> Finding | None:
    if not need.has.data or need.has.data.role != "y":
        return None
    summary = say("{data} holds strings, but the loss needs class ids.", data=need.has)
    if need.numbers and need.numbers.texts:
        text = need.numbers.texts[0][:30]
        summary = say("{data} holds strings such as {text!r}, but the loss needs class ids.", data=need.has, text=text)
    return worded(need, summary, origin=need.has.origin or need.site)
