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
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import dotted_name, resolve

PRIORITY = -2
_MOST_VALUES = 20_000_000
_SHARE = 0.1


def _reshuffled(data: Split, split: Split) -> Finding | None:
    parts = [{call.last_identifier: call for call in calls_behind(s.x, "take", "skip")} for s in (data, split)]
    if not all(parts) or "skip" not in {*parts[0], *parts[1]} or parts[0] == parts[1]:
        return None
    before = [set(calls_behind(next(iter(part.values())), "shuffle")) for part in parts]
    for call in before[0] & before[1]:
        flag = call.arg(2, "reshuffle_each_iteration")
        if (
            call.receiver
            and not dotted_name(call)
            and not calls_behind(split.x, "cache")
            and (not flag or resolve(flag).literal is True)
        ):
            summary = say(
                "shuffle deals the rows anew in every epoch, so {data} and {other} share them.",
                data=data.x,
                other=split.x,
            )
            return Finding(
                summary,
                call,
                fixes=[
                    fix(
                        "Shuffle once, before the split",
                        edits.set_argument(call, "reshuffle_each_iteration", "False", 2),
                    )
                ],
            )
    return None


def _shared_rows(data: Split, split: Split) -> Finding | None:
    ours, theirs = data.rows.x, split.rows.x
    if not is_numeric(ours) or not is_numeric(theirs) or ours.size + theirs.size > _MOST_VALUES or ours.ndim < 2:
        return None
    if is_whole(ours) and ours[0].size < 32:
        return None  # few whole numbers are alike by chance
    known, judged = ({row.tobytes() for row in rows} for rows in (ours, theirs))
    shared = sum(row.tobytes() in known for row in theirs)
    # The training data itself, or a part of it, is evaluated on purpose.
    if not _SHARE * len(theirs) <= shared < len(theirs) or known <= judged or len(judged) < len(theirs) / 2:
        return None
    sentence = "{shared:,} of the {rows:,} rows of the {purpose} data are in the training data too."
    repeating = calls_behind(data.x, "resample", "fit_resample", "repeat", "tile", "choice", "sample")
    advice = "Split first, and repeat or resample only the training rows."
    return Finding(
        say(sentence, shared=shared, rows=len(theirs), purpose=split.purpose),
        next(reversed(repeating), split.x),
        advice=advice,
    )


def examine(training: Training) -> Iterator[Finding]:
    for split in training.other_splits:
        if (
            training.data
            and split.purpose != "prediction"
            and (found := _reshuffled(training.data, split) or _shared_rows(training.data, split))
        ):
            yield found
            return
