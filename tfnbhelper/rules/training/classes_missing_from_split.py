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

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.data import made_at, selections
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, fix
from tfnbhelper.rules.symptoms import PURPOSES
from tfnbhelper.rules.training._data import classes_in, shuffle_rows

_MOST_CLASSES = 1000
_FEWEST_ROWS = 10


def examine(training: Training) -> Iterator[Finding]:
    data = training.data
    ours = classes_in(training, data)
    if not ours or not data.rows.is_whole or len(ours.shares) > _MOST_CLASSES:
        return
    for split in training.other_splits:
        theirs = classes_in(training, split)
        if not theirs or not split.rows.is_whole or len(split.rows.y) < _FEWEST_ROWS:
            continue
        surplus = {cls: max(share - ours.shares.get(cls, 0), 0) for cls, share in theirs.shares.items()}
        is_one_array = set(selections(split.x)) & set(selections(data.x)) or made_at(split.x) == made_at(data.x)
        if sum(surplus.values()) < 0.4 or theirs.changes > 2 * len(surplus) or not is_one_array:
            continue
        cls = max(surplus, key=surplus.__getitem__)
        summary = say(
            "The rows are in the order of their classes: class {cls} is {theirs:.0%} "
            "of the {purpose} data and {ours:.0%} of the training data.",
            cls=cls,
            theirs=theirs.shares[cls],
            purpose=PURPOSES[split.purpose],
            ours=ours.shares.get(cls, 0),
        )
        origin, changes = shuffle_rows(training)
        shuffled = fix(
            say("Shuffle the rows before they are split"),
            changes,
            say("Other rows are then held out."),
            does=Action.ADD_STEP,
        )
        yield Finding(summary, argument(split.call, "validation_split") or origin, fixes=[shuffled])
