"""A softmax or a sigmoid is applied to values that are already probabilities.

After two of them no probability gets near 0 or 1, so the loss stays high and the gradients small.

Advice: Apply it once.

Before:
    Dense(10, activation="softmax"), Softmax()

After:
    Dense(10), Softmax()
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.provenance.heads import head_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.rules.training._model import end_in, set_activation, suspicion


def examine(training: Training) -> Iterator[Finding]:
    head = head_of(training)
    if not head or len(head.applied) < 2 or head.is_softmax_of_one:
        return
    first, second = head.applied[-2:]
    if first.name == second.name and first.name in ("softmax", "sigmoid"):
        summary = say(
            "{second} is applied to the result of another {name}.", second=second.call or second.name, name=first.name
        )
        changes = set_activation(second, "linear") or set_activation(first, "linear")
        once = cure(say("Apply the {name} once", name=first.name), changes)
        yield Finding(summary, second.place or first.place, fixes=[once])
    elif first.name != "log_softmax":
        summary = say("The {first} before the {second} limits what it can give.", first=first.name, second=second.name)
        yield suspicion(summary, first.place, end_in(training, first, "linear"))
