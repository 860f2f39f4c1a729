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

from dataclasses import replace

from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import change_data, one_hot
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.losses import loss_mismatch, loss_or_labels, swap_loss
from tfnbhelper.provenance.case import Case


def find(case: Case) -> Finding | None:
    found = loss_mismatch(case)
    if not found or found.family != "categorical" or not found.one_per_output or found.output[-1] == 1:
        return None
    numbers = found.numbers
    if numbers and not numbers.whole:
        return None
    summary = say("{labels} holds class ids, but {loss} needs one-hot rows.", labels=found.data.label, loss=found.loss)
    classes, column = found.output[-1], len(found.target) == len(found.output)
    title = "Use the sparse metric" if found.is_metric else "Use the sparse loss"
    swapped = fix(title, swap_loss(case, found, "sparse"))
    changes = [] if found.is_metric else change_data(case, found.data, one_hot(case, classes, column), keep=True)
    encoded = fix(say("One-hot encode {labels}", labels=found.data.label), changes)
    shown = found.tensors("one column for each class is needed here", () if column else (len(found.target),))
    return replace(loss_or_labels(case, found, swapped, encoded), summary=summary, tensors=shown)
