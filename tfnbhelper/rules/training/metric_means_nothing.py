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

import re
from collections.abc import Iterator

from tfnbhelper.evidence.losses import loss_family
from tfnbhelper.evidence.tasks import is_whole
from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, Level, fix
from tfnbhelper.rules.training._model import fitting_family, written_name
from tfnbhelper.source import edits
from tfnbhelper.source.origins import listed_in


def examine(training: Training) -> Iterator[Finding]:
    given = argument(training.compile_call, "metrics")
    fitting = fitting_family(training)
    data = training.data
    if not given or not fitting:
        return
    for metric in listed_in(given):
        name = written_name(metric)
        if not re.fullmatch(r"(?i)(?!.*top).*acc(uracy)?", name):
            continue
        if fitting == training.family == "regression" and not is_whole(data.rows.y):
            better = "mae"
            summary = say(
                "{targets} holds numbers, which {metric} would have to hit exactly.", targets=data.y, metric=metric
            )
        elif fitting != "regression" and (name == "Accuracy" or loss_family(name) not in ("other", fitting)):
            better = "accuracy"
            summary = say(
                "{metric} does not compare {targets} with the class that the model chooses.",
                targets=data.y,
                metric=metric,
            )
        else:
            continue
        mended = fix(
            say("Report {metric}", metric=better),
            edits.replace(metric, f'"{better}"'),
            say("The history's key is then {metric}.", metric=better),
            does=Action.CHANGE_LOSS,
        )
        yield Finding(summary, metric, fixes=[mended], spoils_weights=False, level=Level.EFFECT)
