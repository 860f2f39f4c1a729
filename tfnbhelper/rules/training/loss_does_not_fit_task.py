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

from tfnbhelper.evidence.tasks import is_whole
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.loss_edits import sibling
from tfnbhelper.provenance.heads import head_of, loss_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.training._model import LAST_ACTIVATIONS, fitting_family, fix_in_steps, set_activation, set_loss

_TARGETS = {
    "regression": say("numbers"),
    "binary": say("yes-or-no answers"),
    "categorical": say("one-hot rows"),
    "sparse": say("class ids"),
}


def _is_certain(training: Training, family: str, are_shares: bool) -> bool:
    """Whether the loss cannot serve at all for targets that ask for `family`."""
    y = training.y
    if family == "regression":
        return (training.family == "categorical" and training.width == 1) or not (are_shares or is_whole(y))
    if family == "binary":
        return training.family != "regression"
    return family == "sparse" and y.size == len(y)


def examine(training: Training) -> Iterator[Finding]:
    head = head_of(training)
    loss = loss_of(training)
    family = fitting_family(training)
    if not loss or not family or family == training.family:
        return
    y = training.y
    are_shares = bool(((y >= 0) & (y <= 1)).all())
    has_softmax = head and head.last.name == "softmax"  # which other rules tell of
    if family == "binary" and (has_softmax or not are_shares):
        return
    if training.task == "labels" and not (y.sum(axis=-1) > 1).any():
        return
    moves = {Action.CHANGE_LOSS: set_loss(training, family)}
    if head and (family == "regression" or not loss.from_logits):
        moves[Action.SET_ARGUMENT] = set_activation(head.last, LAST_ACTIVATIONS[family])
    name = say("a squared error") if family == "regression" else sibling("binary_crossentropy", family)
    if mended := fix_in_steps(say("Use {name}", name=name), moves):
        summary = say(
            "{targets} holds {words}, for which {loss} is not made.",
            targets=training.data.y,
            words=_TARGETS[family],
            loss=training.loss_name,
        )
        yield Finding(summary, loss.place, fixes=[mended], is_suspicion=not _is_certain(training, family, are_shares))
