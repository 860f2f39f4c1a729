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
from tfnbhelper.model.shapes import fits, mark
from tfnbhelper.proposals.changes import Change, change_data
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.losses import loss_mismatch, loss_or_labels, swap_loss
from tfnbhelper.provenance.case import Case


def find(case: Case) -> Finding | None:
    found = loss_mismatch(case)
    if not found or found.family != "sparse" or len(found.target) != len(found.output) or len(found.target) < 2:
        return None
    numbers = found.numbers
    one_hot = numbers.one_hot if numbers else fits(found.target, found.output)
    if found.target[-1] == 1 or not one_hot:
        return None
    summary = say("{labels} holds one-hot rows, but {loss} needs class ids.", labels=found.data.label, loss=found.loss)
    ids = Change("{np}.argmax({}, axis=-1)", "{tf}.argmax({}, axis=-1)")
    title = "Use the one-hot metric" if found.is_metric else "Use the one-hot loss"
    swapped = fix(title, swap_loss(case, found, "categorical"))
    changes = [] if found.is_metric else change_data(case, found.data, ids, keep=True)
    encoded = fix(say("Turn {labels} into class ids", labels=found.data.label), changes)
    labels, output = found.tensors()
    shown = [mark(labels, -1, remark="the sparse loss takes no column for each class"), output]
    return replace(loss_or_labels(case, found, swapped, encoded), summary=summary, tensors=shown)
