"""The metric cannot tell a good model from a bad one on these targets.

Accuracy counts exact hits, which a model of numbers never makes. `Accuracy()` compares labels with probabilities, and
each other kind of accuracy takes one encoding of the labels. The training itself is not affected.

Advice: Use "mae" for numbers and "accuracy" for classes.

Before:
    model.compile("adam", "mse", metrics=["accuracy"])

After:
    model.compile("adam", "mse", metrics=["mae"])
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.evidence.losses import loss_family
from tfnbhelper.evidence.tasks import is_one_hot, is_whole
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve

PRIORITY = -3


def examine(training: Training) -> Iterator[Finding]:
    given = training.compile_call and training.compile_call.arg(None, "metrics")
    split, task, width = training.data, training.task, training.width
    for metric in resolve(given).items if given and split and task and width else ():
        assert split and width
        name, y = str(resolve(metric).literal or resolve(metric).last_identifier), split.rows.y
        fitting = "binary" if width == 1 or task == "labels" else "categorical" if is_one_hot(y) else "sparse"
        if not name.lower().endswith(("accuracy", "acc")) or "top" in name.lower():
            continue
        if task == "numbers" and training.family == "regression" and not is_whole(y):
            summary = say(
                "{targets} holds numbers, which {metric} would have to hit exactly.", targets=split.y, metric=metric
            )
            better = "mae"
        elif task != "numbers" and (name == "Accuracy" or loss_family(name) not in ("other", fitting)):
            summary = say(
                "{metric} does not compare {targets} with the class that the model chooses.",
                targets=split.y,
                metric=metric,
            )
            better = "accuracy"
        else:
            continue
        mended = fix(f"Report {better}", edits.replace(metric, f'"{better}"'), f"The history's key is then {better}.")
        yield Finding(summary, metric, fixes=[mended], spoils_weights=False)
