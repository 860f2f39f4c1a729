"""The last activation cannot give the values that the targets have.

A sigmoid stays between 0 and 1, tanh between -1 and 1, and relu above 0. The outputs of a softmax add up to 1, so
it cannot say yes to several labels. A crossentropy needs probabilities or logits, which relu and tanh do not give.

Advice: End in no activation for numbers, a softmax for one of several classes, and a sigmoid for yes-or-no answers.

Before:
    Dense(1, activation="sigmoid")  # for prices

After:
    Dense(1)
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from tfnbhelper.evidence.census import census
from tfnbhelper.evidence.tasks import is_one_hot
from tfnbhelper.model.message import say
from tfnbhelper.provenance.heads import Activation, head_of, loss_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.training._model import LAST_ACTIVATIONS, end_in

_RANGES = {"sigmoid": (0, 1), "softmax": (0, 1), "tanh": (-1, 1), "relu": (0, math.inf), "softplus": (0, math.inf)}
_MARGIN = 0.1
_SHARE_OUTSIDE = 0.15


def _for_numbers(training: Training, last: Activation) -> Iterator[Finding]:
    y = training.y
    is_own_loss = training.family == "other"
    (low, high) = _RANGES[last.name]
    found = census(y)
    if found.low is None:
        return
    margin = _MARGIN * min(found.high - found.low, 1)
    if outside := ((y < low - margin) | (y > high + margin)).mean():
        summary = say(
            "{targets} has values from {low:.3g} to {high:.3g}, which the last {name} cannot give.",
            targets=training.data.y,
            low=found.low,
            high=found.high,
            name=last.name,
        )
        is_unsure = is_own_loss or bool(outside < _SHARE_OUTSIDE)
    elif last.name == "softmax" and not is_one_hot(y):
        summary = say("The outputs of a softmax add up to 1, and the targets do not.")
        is_unsure = is_own_loss
    elif last.name == "relu":
        summary = say("The last relu passes no gradient where its input is negative.")
        is_unsure = True
    else:
        return
    yield Finding(summary, last.place, fixes=[end_in(training, last, "linear", "regression")], is_suspicion=is_unsure)


def examine(training: Training) -> Iterator[Finding]:
    head = head_of(training)
    loss = loss_of(training)
    task = training.task
    family = training.family
    if not head or not head.applied or head.is_softmax_of_one:
        return
    last, name = head.last, head.last.name
    if loss and family != "regression" and task != "numbers" and name not in ("softmax", "sigmoid", "log_softmax"):
        summary = say(
            "The model ends in {name}, which gives {loss} neither probabilities nor logits.",
            name=name,
            loss=training.loss_name,
        )
        mended = end_in(training, last, "linear" if loss.from_logits else LAST_ACTIVATIONS[family])
        yield Finding(summary, last.place, fixes=[mended], is_suspicion=loss.from_logits or name == "hard_sigmoid")
    elif loss and task == "labels" and name == "softmax" and (training.y.sum(axis=-1) > 1).any():
        summary = say(
            "A row of {targets} may have several labels, but the outputs of a softmax add up to 1.",
            targets=training.data.y,
        )
        yield Finding(summary, last.place, fixes=[end_in(training, last, "sigmoid", "binary")])
    elif name in _RANGES and (task == "numbers" or (family == "regression" and head.width == 1)):
        yield from _for_numbers(training, last)
