"""The labels are one-hot rows, but the sparse loss expects class ids.

`sparse_categorical_crossentropy` takes one integer for each sample. Labels that went through `to_categorical`
or `tf.one_hot`, or that a loader made with `label_mode="categorical"`, go with `categorical_crossentropy`.

Advice: Use categorical_crossentropy, or pass the class ids.

Before:
    model.compile("adam", loss="sparse_categorical_crossentropy")  # labels: [0, 0, 1]

After:
    model.compile("adam", loss="categorical_crossentropy")
"""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import shown, when, worded


@when(flaw="one-hot")
def word(need: Requirement) -> Finding:
    summary = need.say("{data} holds one-hot rows, but {name} needs class ids.")
    labels = mark(shown(need.has), -1, remark=say("the sparse loss takes no column for each class"))
    return replace(worded(need, summary, origin=need.has.origin), tensors=[labels, shown(need.wants)])
