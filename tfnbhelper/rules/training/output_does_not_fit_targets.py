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
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.retraining import set_activation, set_loss
from tfnbhelper.provenance.heads import Head, head_of, loss_of
from tfnbhelper.provenance.training import Split, Training

PRIORITY = 1
_RANGES = {"sigmoid": (0, 1), "softmax": (0, 1), "tanh": (-1, 1), "relu": (0, math.inf), "softplus": (0, math.inf)}
_MARGIN = 0.1
_SHARE_OUTSIDE = 0.15


def _changed(head: Head, wanted: str, summary: str, more: list[Edit], is_suspicion: bool = False) -> Finding:
    title = f"Leave out the {head.last.name}" if wanted == "linear" else f"End the model in {wanted}"
    own = set_activation(head.last, wanted)
    return Finding(summary, head.last.place, fixes=[fix(title, own and own + more)], is_suspicion=is_suspicion)


def _for_numbers(training: Training, head: Head, split: Split) -> Iterator[Finding]:
    name, y, loss = head.last.name, split.rows.y, loss_of(training)
    (low, high), found = _RANGES[name], census(y)
    margin = _MARGIN * min(found.high - found.low, 1)
    outside = float(((y < low - margin) | (y > high + margin)).mean())
    more = set_loss(training, loss, "regression") if loss and loss.is_crossentropy else []
    if outside:
        sentence = "{targets} has values from {low:.3g} to {high:.3g}, which the last {name} cannot give."
        summary = say(sentence, targets=split.y or "the target", low=found.low, high=found.high, name=name)
        yield _changed(head, "linear", summary, more, outside < _SHARE_OUTSIDE or training.family == "other")
    elif name == "softmax" and not is_one_hot(y):
        yield _changed(
            head,
            "linear",
            "The outputs of a softmax add up to 1, and the targets do not.",
            more,
            training.family == "other",
        )
    elif name == "relu":
        yield _changed(head, "linear", "The last relu passes no gradient where its input is negative.", more, True)


def examine(training: Training) -> Iterator[Finding]:
    head, loss, split, task = head_of(training), loss_of(training), training.data, training.task
    if not head or not head.applied or not split or (head.width == 1 and head.last.name == "softmax"):
        return
    name = head.last.name
    if loss and loss.is_crossentropy and task != "numbers" and name not in ("softmax", "sigmoid", "log_softmax"):
        wanted = "linear" if loss.from_logits else "sigmoid" if loss.family == "binary" else "softmax"
        summary = say(
            "The model ends in {name}, which gives {loss} neither probabilities nor logits.", name=name, loss=loss.name
        )
        yield _changed(head, wanted, summary, [], is_suspicion=loss.from_logits or name == "hard_sigmoid")
    elif task == "labels" and name == "softmax" and loss and (split.rows.y.sum(axis=-1) > 1).any():
        summary = say(
            "A row of {targets} may have several labels, but the outputs of a softmax add up to 1.", targets=split.y
        )
        yield _changed(head, "sigmoid", summary, set_loss(training, loss, "binary"))
    elif task and name in _RANGES and (task == "numbers" or training.family == "regression" and head.width == 1):
        yield from _for_numbers(training, head, split) if census(split.rows.y).low is not None else ()
