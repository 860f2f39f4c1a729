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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.losses import sibling
from tfnbhelper.proposals.retraining import set_activation
from tfnbhelper.provenance.heads import head_of, loss_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits

PRIORITY = 1


def examine(training: Training) -> Iterator[Finding]:
    head, loss = head_of(training), loss_of(training)
    if not head or not loss or not loss.is_crossentropy or (training.task == "numbers" and loss.family != "binary"):
        return
    flag, last = loss.call and loss.call.arg(None, "from_logits"), head.last
    if loss.from_logits and last.name in ("softmax", "sigmoid"):
        summary = say("The model ends in {activation}, but the loss is told that it gets logits.", activation=last.name)
        if flag:
            told = fix("Tell the loss that they are probabilities", edits.replace(flag, "False"))
            yield Finding(summary, flag, fixes=[told], spoils_weights=False)
        else:
            yield Finding(
                summary,
                last.place,
                fixes=[
                    fix(f"Leave out the {last.name}", set_activation(last, "linear"), "The model then gives logits.")
                ],
            )
    elif not head.applied and not loss.from_logits and (head.width != 1 or loss.family == "binary"):
        cls = sibling("BinaryCrossentropy", loss.family)
        changes = (
            edits.set_argument(loss.call, "from_logits", "True")
            if loss.call
            else edits.replace(loss.place, f"{training.keras}.losses.{cls}(from_logits=True)")
        )
        wanted = "sigmoid" if loss.family == "binary" else "softmax"
        fixes = [
            fix("Tell the loss that they are logits", changes),
            fix(f"End the model in {wanted}", set_activation(last, wanted)),
        ]
        sentence = "The model ends without an activation, but {loss} takes its outputs for probabilities."
        # Keras's accuracy for two classes draws its line at 0.5.
        yield Finding(say(sentence, loss=loss.name), loss.place, fixes=fixes[::-1] if wanted == "sigmoid" else fixes)
