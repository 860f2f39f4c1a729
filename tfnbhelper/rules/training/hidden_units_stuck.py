"""The hidden layers pass hardly any signal or gradient on.

A relu whose input is negative for every sample never recovers. Each sigmoid shrinks the gradient to a quarter or less,
and a softmax makes the units of a layer compete.

Advice: Use relu or elu in the hidden layers, with enough units.

Before:
    Dense(64, activation="sigmoid")  # many times over

After:
    Dense(64, activation="relu")
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.retraining import set_activation
from tfnbhelper.provenance.heads import WEIGHTED, activation_of, head_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits

PRIORITY = -2
_DEAD = 0.75
_FEWEST_UNITS = 3


def examine(training: Training) -> Iterator[Finding]:
    seen, head = training.seen, head_of(training)
    layers = training.model.layers if training.model and seen else []
    inner = (
        [layer for layer in layers[: layers.index(head.layer)] if layer.is_a(*WEIGHTED, "Activation")]
        if head and head.layer in layers
        else []
    )
    for name, fewest in (("softmax", 1), ("sigmoid", 2)):
        found = [activation_of(training, layer) for layer in inner if layer.setting("activation") == name]
        if len(found) >= fewest:
            changes = dict.fromkeys(edit for activation in found for edit in set_activation(activation, "relu"))
            summary = say("The {name} in the hidden layers lets little gradient through.", name=name)
            yield Finding(
                summary, found[0].place, fixes=[fix("Use relu in the hidden layers", changes)], is_suspicion=True
            )
    for layer in inner if seen and not seen.is_not_finite else ():
        assert seen
        activation, share = activation_of(training, layer), seen.dead_share.get(layer, 0)
        units = activation.call and activation.call.arg(0, "units", "filters")
        if units and (layer.setting("units") or _FEWEST_UNITS) < _FEWEST_UNITS and activation.name != "linear":
            summary = say("Everything must pass through the few units of {layer}.", layer=activation.call)
            yield Finding(
                summary,
                units,
                fixes=[fix("Give it 16 units", edits.replace(units, "16"), "The architecture changes.")],
                is_suspicion=True,
            )
        elif share >= _DEAD:
            summary = say(
                "{share:.0%} of the units of {layer} give zero for every sample.",
                share=share,
                layer=activation.call or layer.name,
            )
            yield Finding(
                summary,
                activation.place,
                fixes=[fix("Use elu, which cannot die", set_activation(activation, "elu"))],
                is_suspicion=True,
            )
            return
