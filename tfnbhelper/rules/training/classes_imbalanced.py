"""One class is so much more frequent than the others that the model always answers with it.

Its accuracy then looks good, and equals that class's share.

Advice: Weigh the classes with class_weight, and judge by recall or balanced accuracy.

Before:
    model.fit(x, y)  # 97% zeros

After:
    model.fit(x, y, class_weight={0: 0.5, 1: 16.7})
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.evidence.reading import loaded
from tfnbhelper.evidence.tasks import class_ids
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits

PRIORITY = -2
_LOPSIDED = 0.8


def examine(training: Training) -> Iterator[Finding]:
    split, fit = training.data, training.step
    if not split or training.task != "classes" or fit.last_identifier != "fit" or fit.arg(None, "sample_weight"):
        return
    ids, counts = loaded("numpy").unique(class_ids(split.rows.y), return_counts=True)
    score = training.seen and training.seen.worst[1]
    if (
        counts.sum() == len(split.rows.y)
        and 1 < len(ids) <= 20
        and counts.max() >= _LOPSIDED * counts.sum()
        and score
        and score.skill < 0.3
    ):
        weights = {int(cls): round(float(counts.mean() / count), 2) for cls, count in zip(ids, counts, strict=True)}
        summary = say(
            "{share:.0%} of {labels} are class {cls}.",
            share=float(counts.max() / counts.sum()),
            labels=split.y,
            cls=int(ids[counts.argmax()]),
        )
        weighted = fix(
            "Weigh the classes alike",
            edits.set_argument(fit, "class_weight", str(weights)),
            "The rare classes are then predicted more often than they occur.",
        )
        yield Finding(summary, fit, fixes=[weighted], is_suspicion=True)
