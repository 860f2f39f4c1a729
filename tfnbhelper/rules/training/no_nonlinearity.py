"""No hidden layer has an activation, so the whole model is one linear map.

`Dense` and the convolutions have none unless they are given one.

Advice: Give the hidden layers activation="relu".

Before:
    Dense(64), Dense(10, activation="softmax")

After:
    Dense(64, activation="relu"), Dense(10, activation="softmax")
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.retraining import set_activation
from tfnbhelper.provenance.heads import WEIGHTED, activation_of
from tfnbhelper.provenance.training import Training

_LINEAR = (*WEIGHTED, "Flatten", "Reshape", "Dropout", "BatchNormalization", "Normalization", "Rescaling", "Activation")


def examine(training: Training) -> Iterator[Finding]:
    layers = training.model.layers if training.model and training.seen else []
    weighted = [layer for layer in layers if layer.is_a(*WEIGHTED)]
    inner = layers[: layers.index(weighted[-1])] if weighted else []
    if len(weighted) < 2 or not all(layer.is_a(*_LINEAR) or "Pool" in layer.cls for layer in inner):
        return
    if all(layer.setting("activation") in (None, "linear") for layer in inner):
        hidden = [activation_of(training, layer) for layer in weighted[:-1]]
        changes = dict.fromkeys(edit for activation in hidden for edit in set_activation(activation, "relu"))
        summary = "No hidden layer has an activation, so the model can learn only what a linear one can."
        yield Finding(
            summary, hidden[0].place, fixes=[fix("Use relu in the hidden layers", changes)], is_suspicion=True
        )
