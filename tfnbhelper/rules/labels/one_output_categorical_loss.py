"""A categorical loss is given a model with a single output.

A softmax over one unit is always 1, so there is nothing to compare. With two classes and one sigmoid output the
loss is `binary_crossentropy`; with more classes the model needs an output for each.

Before:
    model.compile("adam", "categorical_crossentropy")  # Dense(1, activation="sigmoid")

After:
    model.compile("adam", "binary_crossentropy")
"""

from __future__ import annotations

from tfnbhelper.rules.case import Case
from tfnbhelper.rules.finding import Finding, fix, say
from tfnbhelper.rules.shared.targets import loss_refs, resize_head, swap_loss, targets


def find(case: Case) -> Finding | None:
    found = targets(case)
    if (
        not found
        or found.family != "categorical"
        or found.output[-1] != 1
        or not found.one_per_output
        or not found.numbers
    ):
        return None
    summary = say("{loss} needs an output for each class, but the model has only one.", loss=found.loss)
    if (found.numbers.high or 0) <= 1:
        changes = swap_loss(case, found, "binary") + found.set_activation(case, "sigmoid")
        return Finding(
            summary,
            next(iter(loss_refs(case, found)), case.site),
            found.tensors(),
            [fix("Use the binary loss", changes)],
        )
    widened = resize_head(case, found, int(found.numbers.high or 0) + 1) if found.numbers.whole else None
    changes = widened.edits + swap_loss(case, found, "sparse") if widened else []
    return Finding(
        summary, widened.origin if widened else case.site, found.tensors(), [fix("Give each class an output", changes)]
    )
