"""Rows that the model was trained on are also among those that it is judged on.

The score then says how well it remembers. A dataset that is shuffled before `take` and `skip` is split anew in every
epoch, and rows that are repeated before a split land on both sides.

Advice: Split once, before any shuffling by epoch or resampling.

Before:
    dataset = dataset.shuffle(1000)
    train, test = dataset.skip(200), dataset.take(200)

After:
    dataset = dataset.shuffle(1000, reshuffle_each_iteration=False)
    train, test = dataset.skip(200), dataset.take(200)
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.evidence.census import is_numeric
from tfnbhelper.evidence.tasks import is_whole
from tfnbhelper.library.calls import argument, calls_among
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.rules.finding import Finding, Level, fix
from tfnbhelper.rules.symptoms import PURPOSES
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import resolve

_MOST_VALUES = 20_000_000
_SHARE = 0.1


def _reshuffled(data: Split, split: Split) -> Finding | None:
    ours = calls_behind(data.x, ".take", ".skip")
    theirs = calls_behind(split.x, ".take", ".skip")
    has_skip = calls_among(ours + theirs, ".skip")
    if not ours or not theirs or ours == theirs or not has_skip or calls_behind(split.x, ".cache"):
        return None
    for call in calls_behind(ours[0], ".shuffle"):
        flag = argument(call, "reshuffle_each_iteration")
        if call in lineage(theirs[0]) and (not flag or resolve(flag).literal is True):
            summary = say(
                "shuffle deals the rows anew in every epoch, so {data} and {other} share them.",
                data=data.x,
                other=split.x,
            )
            changes = edits.set_argument(call, "reshuffle_each_iteration", "False")
            once = fix(say("Shuffle once, before the split"), changes, does=Action.SET_ARGUMENT)
            return Finding(summary, call, fixes=[once], level=Level.EFFECT)
    return None


def _shared_rows(data: Split, split: Split) -> Finding | None:
    ours, theirs = data.rows.x, split.rows.x
    if not is_numeric(ours) or not is_numeric(theirs) or ours.size + theirs.size > _MOST_VALUES or ours.ndim < 2:
        return None
    if is_whole(ours) and ours[0].size < 32:
        return None  # few whole numbers are alike by chance
    known, judged = ({row.tobytes() for row in rows} for rows in (ours, theirs))
    shared = sum(row.tobytes() in known for row in theirs)
    rows = len(theirs)
    # The training data itself, or a part of it, is evaluated on purpose.
    if not _SHARE * rows <= shared < rows or known <= judged or len(judged) < rows / 2:
        return None
    summary = say(
        "{shared:,} of the {rows:,} rows of the {purpose} data are in the training data too.",
        shared=shared,
        rows=rows,
        purpose=PURPOSES[split.purpose],
    )
    *_, origin = split.x, *calls_behind(data.x, "*sample", "repeat", "tile", "choice")
    advice = say("Split first, and repeat or resample only the training rows.")
    return Finding(summary, origin, advice=advice, level=Level.EFFECT)


def examine(training: Training) -> Iterator[Finding]:
    for split in training.other_splits:
        if split.purpose == "prediction":
            continue
        if found := _reshuffled(training.data, split) or _shared_rows(training.data, split):
            yield found
            return
