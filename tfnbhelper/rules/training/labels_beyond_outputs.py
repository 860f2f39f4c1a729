"""Some labels are outside the range that the loss can score.

On a GPU and under XLA, a class id beyond the model's outputs raises nothing: the loss just becomes NaN.
`binary_crossentropy` takes any number without complaint, but means something only between 0 and 1.

Advice: Number the classes from 0, with one output for each.

Before:
    model.fit(x, y)  # three outputs, and ids 1, 2, 3

After:
    model.fit(x, y - 1)
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tfnbhelper.evidence.census import Census, census, is_numeric
from tfnbhelper.evidence.tasks import is_whole
from tfnbhelper.library.calls import argument
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.data_edits import Change
from tfnbhelper.proposals.proposal import NEW_ARCHITECTURE
from tfnbhelper.proposals.size_edits import correct
from tfnbhelper.provenance.data import line_of
from tfnbhelper.provenance.heads import Head, head_of, loss_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, fix, tensor
from tfnbhelper.rules.training._data import change_splits, in_floats
from tfnbhelper.rules.training._model import fix_in_steps, set_activation, set_loss
from tfnbhelper.source.refs import Ref


def _renumbered(training: Training, y: Any, found: Census, last: int) -> FixPlan | None:
    title = say("Number the classes from 0")
    is_binary = training.family == "binary"
    if is_whole(y) and found.high - found.low == last:
        change = Change(f"{{}} {'-' if found.low > 0 else '+'} {abs(found.low):g}")
    elif is_binary and ((y == found.low) | (y == found.high)).all():
        is_high = f"{{}} == {found.high:g}"
        change = Change(f'({is_high}).astype("float32")', f'{{tf}}.cast({is_high}, "float32")')
    elif is_binary and found.low >= 0 and 100 < found.high <= 255:
        title = say("Scale the targets to 0 to 1")
        change = in_floats("{} / 255")
    else:
        return None
    changes = change_splits(training, "y", change)
    return fix(title, changes, say("Predictions then lie in that range too."), does=Action.ENCODE)


def _widened(training: Training, head: Head, units: Ref, classes: int) -> FixPlan | None:
    moves = {
        Action.SET_SIZE: correct(training, units, classes).edits,
        Action.CHANGE_LOSS: set_loss(training, "sparse"),
        Action.SET_ARGUMENT: set_activation(head.last, "softmax") if head.applied else [],
    }
    return fix_in_steps(say("Give the model {count} outputs", count=classes), moves, NEW_ARCHITECTURE)


def examine(training: Training) -> Iterator[Finding]:
    labels, y, width = training.data.y, training.y, training.width
    if training.family not in ("sparse", "binary") or not width or not is_numeric(y):
        return
    head = head_of(training)
    loss = loss_of(training)
    ignored = training.integer(argument(loss.call, "ignore_class")) if loss else None
    if ignored is not None:
        y = y[y != ignored]
    found = census(y)
    last = 1 if training.family == "binary" else width - 1
    if found.low is None or 0 <= found.low <= found.high <= last or (training.task == "numbers" and not is_whole(y)):
        return
    origin = line_of(labels, "y")
    mended = _renumbered(training, y, found, last)
    if head and not mended and found.low >= 0 and training.task == "classes":
        origin = head.activations[0].call
        if loss and (units := argument(origin, "units", "filters")):
            mended = _widened(training, head, units, int(found.high) + 1)
    summary = say(
        "{labels} has values from {low} to {high}, but the loss takes only 0 to {last}.",
        labels=labels,
        low=found.low,
        high=found.high,
        last=last,
    )
    shown = [tensor(labels, training.value(labels)), tensor(say("the model's output"), (None, width))]
    yield Finding(summary, origin, shown, [mended])
