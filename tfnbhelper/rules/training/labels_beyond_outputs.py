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

from tfnbhelper.evidence.census import census, is_numeric
from tfnbhelper.evidence.reading import loaded
from tfnbhelper.evidence.tasks import is_whole
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import Change
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.retraining import change_splits, set_activation, set_loss
from tfnbhelper.provenance.data import line_of
from tfnbhelper.provenance.heads import head_of, loss_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits

PRIORITY = 2


def _widened(training: Training, classes: int) -> FixPlan | None:
    head, loss = head_of(training), loss_of(training)
    made = head and head.activations[0].call
    units = made and made.arg(0, "units", "filters")
    if not head or not loss or not units:
        return None
    changes = edits.replace(units, str(classes)) + set_loss(training, loss, "sparse")
    changes += set_activation(head.last, "softmax") if head.applied else []
    return fix(f"Give the model {classes} outputs", changes, "The architecture changes.")


def examine(training: Training) -> Iterator[Finding]:
    split, family, width = training.data, training.family, training.width
    if not split or not split.y or family not in ("sparse", "binary") or not width or not is_numeric(y := split.rows.y):
        return
    loss = loss_of(training)
    ignored = training.integer(loss.call.arg(None, "ignore_class")) if loss and loss.call else None
    y = y if ignored is None else y[y != ignored]
    found, last = census(y), 1 if family == "binary" else width - 1
    if found.low is None or (found.low >= 0 and found.high <= last) or training.task == "numbers" and not is_whole(y):
        return
    sentence = "{labels} has values from {low} to {high}, but the loss takes only 0 to {last}."
    values = loaded("numpy").unique(y).tolist() if is_whole(y) else []
    change, title = None, "Number the classes from 0"
    if family == "binary" and len(values) == 2 and found.high - found.low != 1:
        change = Change(
            f'({{}} == {int(found.high)}).astype("float32")', f'{{tf}}.cast({{}} == {int(found.high)}, "float32")'
        )
    elif values and found.high - found.low == last:
        change = Change(f"{{}} {'-' if found.low > 0 else '+'} {abs(int(found.low))}")
    elif family == "binary" and found.low >= 0 and 100 < found.high <= 255:
        change, title = Change("{} / 255", '{tf}.cast({}, "float32") / 255'), "Scale the targets to 0 to 1"
    elif len(values) == last + 1:
        change = Change(f"{{np}}.searchsorted({list(map(int, values))}, {{}})") if len(values) <= 20 else None
    renumbered = fix(
        title, change_splits(training, "y", change) if change else None, "Predictions then lie in that range too."
    )
    widened = (
        _widened(training, int(found.high) + 1)
        if values and not change and found.low >= 0 and training.task == "classes"
        else None
    )
    head = head_of(training)
    yield Finding(
        say(sentence, labels=split.y, low=found.low, high=found.high, last=last),
        head.activations[0].call if widened and head else line_of(split.y, "y"),
        [tensor(split.y, training.value(split.y)), tensor("model output", (None, width))],
        [renumbered, widened],
    )
