"""The loss is made for another kind of target.

Numbers take a squared error, one of several classes a categorical crossentropy, and yes-or-no answers
`binary_crossentropy`. Over a single output, a categorical crossentropy is always zero.

Advice: Use the loss that is made for these targets.

Before:
    model.compile("adam", "categorical_crossentropy")  # one output

After:
    model.compile("adam", "binary_crossentropy")
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tfnbhelper.evidence.census import census
from tfnbhelper.evidence.tasks import is_one_hot, is_whole
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.losses import sibling
from tfnbhelper.proposals.retraining import set_activation, set_loss
from tfnbhelper.provenance.heads import head_of, loss_of
from tfnbhelper.provenance.training import Training

PRIORITY = 1


def _wanted(training: Training, y: Any) -> tuple[str, str, str]:
    """The family of loss, the last activation, and the targets in words."""
    if training.task == "numbers":
        return "regression", "linear", "numbers"
    if training.task == "labels":
        return "binary", "sigmoid", "several yes-or-no answers"
    if training.width == 1:
        return "binary", "sigmoid", "one yes-or-no answer"
    return ("categorical", "softmax", "one-hot rows") if is_one_hot(y) else ("sparse", "softmax", "class ids")


def examine(training: Training) -> Iterator[Finding]:
    head, loss, split = head_of(training), loss_of(training), training.data
    if not loss or not split or not training.task or not training.width:
        return
    y, found = split.rows.y, census(split.rows.y)
    family, activation, words = _wanted(training, y)
    is_one_softmax = head and head.width == 1 and head.last.name == "softmax" and family != "regression"
    are_shares = found.low is not None and found.low >= 0 and found.high <= 1
    if family == loss.family or is_one_softmax or (family == "binary" and not are_shares):
        return
    if training.task == "labels" and not (y.sum(axis=-1) > 1).any():
        return
    is_wrong = {
        "regression": loss.family == "categorical" and training.width == 1 or not are_shares and not is_whole(y),
        "binary": loss.family != "regression",
        "sparse": training.width > 1 and (y.ndim == 1 or y.shape[-1] == 1),
        "categorical": False,
    }[family]
    changes = set_loss(training, loss, family)
    if changes and head and not (loss.from_logits and family != "regression"):
        changes += set_activation(head.last, activation)
    is_told = training.task == "labels" and head and head.last.name == "softmax"
    if changes and not is_told:
        summary = say(
            "{targets} holds {words}, for which {loss} is not made.",
            targets=split.y or "the target",
            words=words,
            loss=loss.name,
        )
        name = "a squared error" if family == "regression" else sibling("binary_crossentropy", family)
        yield Finding(summary, loss.place, fixes=[fix(f"Use {name}", changes)], is_suspicion=not is_wrong)
