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

from tfnbhelper.model.message import say
from tfnbhelper.provenance.heads import WEIGHTED
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, Level
from tfnbhelper.rules.training._model import hidden_layers, with_relu

_LINEAR = (*WEIGHTED, "Flatten", "Reshape", "Dropout", "BatchNormalization", "Normalization", "Rescaling", "Activation")


def examine(training: Training) -> Iterator[Finding]:
    hidden = hidden_layers(training)
    weighted = [layer for layer in hidden if layer.is_a(*WEIGHTED)]
    is_linear = all(
        (layer.is_a(*_LINEAR) or "Pool" in layer.cls) and layer.setting("activation") in (None, "linear")
        for layer in hidden
    )
    if training.seen and weighted and is_linear:
        summary = say("No hidden layer has an activation, so the model can learn only what a linear one can.")
        yield with_relu(training, summary, weighted, Level.UNUSUAL)
