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

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.size_edits import swapped
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, fix
from tfnbhelper.rules.training._model import suspicion
from tfnbhelper.source.origins import resolve

_OUTPUT = re.compile("(?i)pred|out|logit|hat")
_TARGET = re.compile("(?i)true|truth|target|label|^y$")


def examine(training: Training) -> Iterator[Finding]:
    given = argument(training.compile_call, "loss")
    signature = given and resolve(given).child("args")
    match signature and signature.args:
        case [first, second] if _OUTPUT.search(first.text) and _TARGET.search(second.text):
            summary = say(
                "Keras passes the true values first, so {first} holds them, and {second} the output.",
                first=first,
                second=second,
            )
            yield suspicion(
                summary, first, fix(say("Swap the parameters"), swapped(first, second), does=Action.SET_ARGUMENT)
            )
    call = training.loss_call
    truth = argument(call, "y_true")
    guess = argument(call, "y_pred")
    if not truth or not guess or training.family == "regression":
        return
    if training.is_output(truth) and not training.is_output(guess):
        summary = say(
            "{call} takes {first} for the true values, but that is the model's output.", call=call, first=truth
        )
        yield Finding(
            summary, call, fixes=[fix(say("Swap the arguments"), swapped(truth, guess), does=Action.SET_ARGUMENT)]
        )
