"""The model gets its samples sorted by class, so that each batch undoes the one before.

`fit` shuffles arrays unless it is told not to, but it never shuffles a dataset, and `shuffle(n)` mixes only n
neighbouring rows.

Advice: Shuffle all the samples, with a buffer as large as the data.

Before:
    dataset = tf.data.Dataset.from_tensor_slices((x, y)).batch(32)

After:
    dataset = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(len(x)).batch(32)
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.evidence.reading import loaded
from tfnbhelper.evidence.tasks import class_ids
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.pipelines import keeping
from tfnbhelper.proposals.shuffling import shuffle_rows
from tfnbhelper.provenance.pipelines import thrown_away
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def _mixed(training: Training, split: Split) -> tuple[Ref, list[Edit]] | None:
    for call in thrown_away(training, training.relevant_statements):
        if call.calls("shuffle") and (kept := keeping([call]).fixes[0]):
            return call, list(kept.edits)
    calls = [training.step, *calls_behind(split.x)]
    flags = [flag for call in calls if (flag := call.arg(None, "shuffle")) and resolve(flag).literal is False]
    rows = max(len(split.rows.y), 10_000 * (not split.rows.is_whole or training.is_loop))
    if flags and (training.kind(split.x) != "dataset" or flags[0].parent.parent != training.step):
        return flags[0], edits.replace(flags[0], "True")
    batch = next((call for call in calls if call.last_identifier in ("batch", "padded_batch") and call.receiver), None)
    if not batch or not batch.receiver:
        return shuffle_rows(training, split) if training.step.last_identifier != "fit" else None
    if size := next((call.arg(0, "buffer_size") for call in calls_behind(batch, "shuffle")), None):
        return size, edits.replace(size, str(rows))
    return batch, edits.wrap(batch.receiver, "", f".shuffle({rows})")


def examine(training: Training) -> Iterator[Finding]:
    split = training.data
    if (
        not split
        or not training.seen
        or training.task != "classes"
        or len(class_ids(split.rows.y)) != len(split.rows.y)
    ):
        return
    ids, np = class_ids(split.rows.y), loaded("numpy")
    by_chance = 1 - ((np.unique(ids, return_counts=True)[1] / len(ids)) ** 2).sum()
    if (ids[1:] != ids[:-1]).mean() <= 0.5 * by_chance and (found := _mixed(training, split)):
        summary = say("{data} gives its samples sorted by class.", data=split.x)
        yield Finding(summary, found[0], fixes=[fix("Shuffle the samples", found[1])], is_suspicion=True)
