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

from tfnbhelper.library.calls import argument, is_call
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, Level, fix
from tfnbhelper.rules.training._data import classes_in
from tfnbhelper.rules.training._model import suspicion
from tfnbhelper.source import edits

_LOPSIDED = 0.8


def examine(training: Training) -> Iterator[Finding]:
    fit = training.step
    classes = classes_in(training, training.data)
    score = training.seen and training.seen.worst[1]
    if not classes or not score or not is_call(fit, ".fit") or argument(fit, "sample_weight"):
        return
    shares = classes.shares
    share, largest = max((share, cls) for cls, share in shares.items())
    if 1 < len(shares) <= 20 and share >= _LOPSIDED and score.skill < 0.3:
        weights = {cls: round(1 / len(shares) / share, 2) for cls, share in shares.items()}
        weighted = fix(
            say("Weigh the classes alike"),
            edits.set_argument(fit, "class_weight", str(weights)),
            say("The rare classes are then predicted more often than they occur."),
            does=Action.SET_ARGUMENT,
        )
        summary = say("{share:.0%} of {labels} are class {cls}.", share=share, labels=training.data.y, cls=largest)
        yield suspicion(summary, fit, weighted, level=Level.EFFECT)
