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
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.retraining import set_activation
from tfnbhelper.provenance.heads import head_of
from tfnbhelper.provenance.training import Training

PRIORITY = 1


def examine(training: Training) -> Iterator[Finding]:
    head = head_of(training)
    if not head or len(head.applied) < 2 or (head.width == 1 and head.last.name == "softmax"):
        return
    first, second = head.applied[-2:]
    if {first.name, second.name} <= {"softmax", "sigmoid"} and first.name == second.name:
        summary = say(
            "{second} is applied to the result of another {name}.", second=second.call or second.name, name=first.name
        )
        removals = [set_activation(activation, "linear") for activation in (second, first)]
        yield Finding(
            summary,
            second.place or first.place,
            fixes=[fix(f"Apply the {first.name} once", next(filter(None, removals), None))],
        )
    elif first.name != "log_softmax":
        summary = say("The {first} before the {second} limits what it can give.", first=first.name, second=second.name)
        changes = set_activation(first, "linear")
        yield Finding(summary, first.place, fixes=[fix(f"Leave out the {first.name}", changes)], is_suspicion=True)
