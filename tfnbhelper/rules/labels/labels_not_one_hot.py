"""The labels are class ids, but the loss expects one-hot rows.

`categorical_crossentropy` compares each row of predictions with a row that has a 1 for the right class.
`sparse_categorical_crossentropy` computes the same loss from the class id alone, and needs less memory.

Advice: Use sparse_categorical_crossentropy, or encode the labels with to_categorical.

Before:
    model.compile("adam", loss="categorical_crossentropy")  # labels: 3, 0, 7

After:
    model.compile("adam", loss="sparse_categorical_crossentropy")
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="class ids")
def word(need: Requirement) -> Finding:
    summary = need.say("{data} holds class ids, but {name} needs one-hot rows.")
    return worded(need, summary, say("one column for each class is needed here"), (need.has.rank,), need.has.origin)
