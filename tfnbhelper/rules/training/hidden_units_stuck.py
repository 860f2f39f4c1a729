"""The hidden layers pass hardly any signal or gradient on.

A relu whose input is negative for every sample never recovers. Each sigmoid shrinks the gradient to a quarter or less,
and a softmax makes the units of a layer compete.

Advice: Use relu or elu in the hidden layers.

Before:
    Dense(64, activation="sigmoid")  # many times over

After:
    Dense(64, activation="relu")
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper._walks import first_of
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.heads import activation_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, Level, fix
from tfnbhelper.rules.training._model import hidden_layers, set_activation, suspicion, with_relu

_DEAD = 0.75


def examine(training: Training) -> Iterator[Finding]:
    seen = training.seen
    hidden = hidden_layers(training)
    if not seen:
        return
    for name, fewest in (("softmax", 1), ("sigmoid", 2)):
        layers = [layer for layer in hidden if layer.setting("activation") == name]
        if len(layers) >= fewest:
            summary = say("The {name} in the hidden layers lets little gradient through.", name=name)
            yield with_relu(training, summary, layers, Level.EFFECT)
    dead = first_of(layer for layer in hidden if seen.dead_share.get(layer, 0) >= _DEAD)
    if dead and not seen.is_not_finite:
        activation = activation_of(training, dead)
        summary = say(
            "{share:.0%} of the units of {layer} give zero for every sample.",
            share=seen.dead_share[dead],
            layer=activation.call or dead.name,
        )
        revived = fix(say("Use elu, which cannot die"), set_activation(activation, "elu"), does=Action.SET_ARGUMENT)
        yield suspicion(summary, activation.place, revived, level=Level.EFFECT)
