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

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.provenance.heads import head_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, tensor
from tfnbhelper.rules.training._model import end_in


def examine(training: Training) -> Iterator[Finding]:
    head = head_of(training)
    if not head or not head.is_softmax_of_one or not head.last.place or argument(head.last.call, "axis"):
        return
    if training.family != "regression":
        mended = end_in(training, head.last, "sigmoid", "binary")
    else:
        mended = end_in(training, head.last, "linear" if training.task == "numbers" else "sigmoid")
    summary = say("{layer} takes a softmax over one unit, so its output is always 1.", layer=head.last.call)
    yield Finding(summary, head.last.place, [mark(tensor(head.layer.name, head.layer.output_shape), -1)], [mended])
