"""A softmax is taken over a single unit, and so is always 1.

The model then gives the same answer for every input, and learns nothing. One output for two classes takes a
sigmoid and `binary_crossentropy`.

Advice: Use a sigmoid for one yes-or-no output.

Before:
    Dense(1, activation="softmax")

After:
    Dense(1, activation="sigmoid")
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.retraining import set_activation, set_loss
from tfnbhelper.provenance.heads import head_of, loss_of
from tfnbhelper.provenance.training import Training

PRIORITY = 2


def examine(training: Training) -> Iterator[Finding]:
    head, loss = head_of(training), loss_of(training)
    if not head or head.width != 1 or head.last.name != "softmax" or not head.last.place:
        return
    if head.last.call and head.last.call.arg(None, "axis"):
        return
    if training.task == "numbers" and training.family == "regression":
        mended = fix("Leave out the softmax", set_activation(head.last, "linear"))
    else:
        changes = set_loss(training, loss, "binary") if loss and loss.family in ("categorical", "sparse") else []
        mended = fix("Use a sigmoid", set_activation(head.last, "sigmoid") + changes)
    summary = say("{layer} takes a softmax over one unit, so its output is always 1.", layer=head.last.call)
    yield Finding(summary, head.last.place, [mark(tensor(head.layer.name, head.layer.output_shape), -1)], [mended])
