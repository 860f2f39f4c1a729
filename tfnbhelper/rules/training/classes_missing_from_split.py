"""The rows are sorted by class, and are split without being shuffled first.

`validation_split` takes the last rows as they stand, and so do a slice, `take` and `skip`. The model is then judged on
classes that it has hardly seen.

Advice: Shuffle inputs and labels together before they are split.

Before:
    model.fit(x, y, validation_split=0.2)  # sorted by class

After:
    order = np.random.permutation(len(x))
    model.fit(x[order], y[order], validation_split=0.2)
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tfnbhelper.evidence.census import is_numeric
from tfnbhelper.evidence.reading import loaded
from tfnbhelper.evidence.tasks import class_ids
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.shuffling import shuffle_rows
from tfnbhelper.provenance.data import made_at, selections
from tfnbhelper.provenance.training import Training

PRIORITY = 1
_MOST_CLASSES = 1000
_FEWEST_ROWS = 10


def _shares(y: Any) -> dict[int, float]:
    ids, counts = loaded("numpy").unique(class_ids(y), return_counts=True)
    return dict(zip(map(int, ids), (counts / counts.sum()).tolist(), strict=True))


def examine(training: Training) -> Iterator[Finding]:
    data = training.data
    for split in training.other_splits if data and training.task == "classes" and data.rows.is_whole else ():
        assert data
        if not is_numeric(split.rows.y) or len(split.rows.y) < _FEWEST_ROWS or not split.rows.is_whole:
            continue
        ours, theirs = _shares(data.rows.y), _shares(split.rows.y)
        apart = sum(max(share - ours.get(cls, 0), 0) for cls, share in theirs.items())
        ids = class_ids(split.rows.y)
        if apart < 0.4 or len(ours) > _MOST_CLASSES or (ids[1:] != ids[:-1]).sum() > 2 * len(theirs):
            continue
        origin, changes = shuffle_rows(training, data)
        is_one_array = bool(
            split.x == data.x
            or set(selections(split.x)) & set(selections(data.x))
            or made_at(split.x) == made_at(data.x)
        )
        if not is_one_array:
            continue
        cls = max(theirs, key=lambda cls: theirs[cls] - ours.get(cls, 0))
        sentence = (
            "The rows are in the order of their classes: class {cls} is {theirs:.0%} "
            "of the {purpose} data and {ours:.0%} of the training data."
        )
        summary = say(sentence, cls=cls, theirs=theirs[cls], purpose=split.purpose, ours=ours.get(cls, 0))
        share = split.call.arg(None, "validation_split") if split.x == data.x else None
        yield Finding(
            summary,
            share or origin,
            fixes=[fix("Shuffle the rows before they are split", changes, "Other rows are then held out.")],
        )
