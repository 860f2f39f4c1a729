"""The loss and the last activation disagree on whether the outputs are logits or probabilities.

With `from_logits=True` the loss applies softmax or sigmoid itself, so the model must not. Without it, the loss
takes the outputs for probabilities. Either mistake trains, but badly.

Advice: Use from_logits=True exactly when the model ends without an activation.

Before:
    Dense(10)  # with loss="sparse_categorical_crossentropy"

After:
    Dense(10)  # with loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True)
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.proposals.loss_edits import sibling
from tfnbhelper.provenance.heads import Head, Loss, head_of, loss_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.rules.training._model import LAST_ACTIVATIONS, end_in
from tfnbhelper.source import edits


def _logits_expected(training: Training, head: Head, loss: Loss) -> Finding:
    summary = say(
        "The model ends in {activation}, but the loss is told that it gets logits.", activation=head.last.name
    )
    if flag := argument(loss.call, "from_logits"):
        told = cure(say("Tell the loss that they are probabilities"), edits.replace(flag, "False"))
        return Finding(summary, flag, fixes=[told], spoils_weights=False)
    left_out = end_in(training, head.last, "linear", consequence=say("The model then gives logits."))
    return Finding(summary, head.last.place, fixes=[left_out])


def _probabilities_expected(training: Training, head: Head, loss: Loss) -> Finding:
    if loss.call:
        changes = edits.set_argument(loss.call, "from_logits", "True")
    else:
        cls = sibling("BinaryCrossentropy", training.family)
        changes = edits.replace(loss.place, f"{training.keras}.losses.{cls}(from_logits=True)")
    fixes = [
        cure(say("Tell the loss that they are logits"), changes),
        end_in(training, head.last, LAST_ACTIVATIONS[training.family]),
    ]
    if training.family == "binary":  # Keras's accuracy for two classes draws its line at 0.5
        fixes.reverse()
    summary = say(
        "The model ends without an activation, but {loss} takes its outputs for probabilities.", loss=training.loss_name
    )
    return Finding(summary, loss.place, fixes=fixes)


def examine(training: Training) -> Iterator[Finding]:
    head = head_of(training)
    loss = loss_of(training)
    is_binary = training.family == "binary"
    if not head or not loss or training.family == "regression" or (training.task == "numbers" and not is_binary):
        return
    if loss.from_logits and head.last.name in ("softmax", "sigmoid"):
        yield _logits_expected(training, head, loss)
    elif not loss.from_logits and not head.applied and (head.width != 1 or is_binary):
        yield _probabilities_expected(training, head, loss)
