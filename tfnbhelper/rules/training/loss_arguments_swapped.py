"""The loss is given the model's output as its targets, and the targets as its output.

A loss takes the true values first. A crossentropy is not the same both ways round.

Advice: Pass the true values first, and the output second.

Before:
    loss = loss_fn(model(x), y)

After:
    loss = loss_fn(y, model(x))
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS
from tfnbhelper.source.origins import resolve

PRIORITY = 2
_OUTPUT, _TARGET = re.compile("(?i)pred|out|logit|hat"), re.compile("(?i)true|truth|target|label|^y$")


def _declared_backwards(training: Training) -> Iterator[Finding]:
    given = training.compile_call.arg(1, "loss") if training.compile_call else None
    function = resolve(given) if given else None
    names = (
        function.at(function.node.args).children("args") if function and isinstance(function.node, FUNCTIONS) else []
    )
    if len(names) == 2 and _OUTPUT.search(names[0].text) and _TARGET.search(names[1].text):
        summary = say(
            "Keras passes the true values first, so {first} holds them, and {second} the output.",
            first=names[0],
            second=names[1],
        )
        changes = edits.replace(names[0], names[1].text) + edits.replace(names[1], names[0].text)
        yield Finding(summary, names[0], fixes=[fix("Swap the parameters", changes)], is_suspicion=True)


def examine(training: Training) -> Iterator[Finding]:
    yield from _declared_backwards(training)
    call = training.loss_call
    first, second = (call.arg(0, "y_true", "labels"), call.arg(1, "y_pred", "logits")) if call else (None, None)
    if (
        first
        and second
        and training.family != "regression"
        and training.is_output(first)
        and not training.is_output(second)
    ):
        summary = say(
            "{call} takes {first} for the true values, but that is the model's output.", call=call, first=first
        )
        changes = edits.replace(first, second.text) + edits.replace(second, first.text)
        yield Finding(summary, call, fixes=[fix("Swap the arguments", changes)])
