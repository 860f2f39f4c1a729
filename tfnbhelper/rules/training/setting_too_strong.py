"""A setting that is meant to steady the training is so strong that it stops it.

`Dropout(0.9)` drops nine values in ten; TensorFlow 1's number was the share to keep. A penalty of 0.1 on each weight
outweighs the loss. With a momentum of 0.99, batch normalisation needs hundreds of steps before its averages fit.

Advice: Start from a mild value, and raise it only if the model overfits.

Before:
    Dropout(0.9)

After:
    Dropout(0.2)
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from math import inf

from tfnbhelper.library.calls import argument, calls_among
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import Message, say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.layer_edits import remove_layer
from tfnbhelper.provenance.heads import head_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, Level, fix
from tfnbhelper.rules.training._model import number_at, suspicion
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref

# The calls, their argument, the lowest and the highest value that is suspect, and a usual one.
_SETTINGS = (
    ("*Dropout* dropout", "rate", 0.6, 1, 0.2),
    ("LSTM GRU SimpleRNN", "dropout", 0.6, 1, 0.2),
    ("LSTM GRU SimpleRNN", "recurrent_dropout", 0.6, 1, 0.2),
    ("regularizers.*", "l1", 0.01, inf, 1e-4),
    ("regularizers.*", "l2", 0.01, inf, 1e-4),
    ("GaussianNoise", "stddev", 1, inf, 0.1),
    ("optimizers.*", "momentum", 0.98, inf, 0.9),
    ("optimizers.*", "weight_decay", 0.5, inf, 0.004),
    ("optimizers.*", "clipvalue", 0, 0.01, 1),
    ("optimizers.*", "clipnorm", 0, 0.01, 1),
    ("optimizers.*", "epsilon", 0.01, inf, 1e-7),
    ("*Crossentropy", "label_smoothing", 0.5, inf, 0.1),
    ("*Decay", "decay_steps", 0, 20, 1000),
)
_EPOCHS_FOR_AVERAGES = 5


def _milder(summary: Message, place: Ref, name: str, value: float, changes: list[Edit]) -> Finding:
    mild = fix(say("Set its {name} to {value:g}", name=name, value=value), changes, does=Action.SET_ARGUMENT)
    return suspicion(summary, place, mild, level=Level.TUNING)


def _settings(training: Training) -> Iterator[Finding]:
    calls = training.making + [call for step in training.later_calls for call in calls_behind(step.receiver)]
    for makers, name, low, high, usual in _SETTINGS:
        given = (number_at(training, argument(call, name)) for call in calls_among(calls, *makers.split()))
        if places := [place for place, value in dict(filter(None, given)).items() if low <= value <= high]:
            summary = say("{setting} is too strong for this training.", setting=places[0].enclosing(ast.Call, ast.stmt))
            changes = edits.replace(places, f"{usual:g}")
            yield _milder(summary, places[0], name, usual, changes)


def _lagging_averages(training: Training) -> Iterator[Finding]:
    # With the default momentum, the averages of a short run lag behind as a matter of course.
    had_time = len(training.curve.losses) >= _EPOCHS_FOR_AVERAGES and training.curve.has_learned
    slow = []
    for call in calls_among(training.making, "BatchNormalization"):
        given = number_at(training, argument(call, "momentum"))
        if given[1] >= 0.99 if given else had_time:
            slow.append(call)
    if slow:
        summary = say(
            "The averages that {setting} uses for predictions lag far behind those of the batches.", setting=slow[0]
        )
        changes = edits.set_argument(slow, "momentum", "0.9")
        yield _milder(summary, slow[0], "momentum", 0.9, changes)


def examine(training: Training) -> Iterator[Finding]:
    head = head_of(training)
    if head and head.applied and training.layers[-1].is_a("Dropout") and training.layers[-1].setting("rate"):
        if made := training.maker_of(training.layers[-1]):
            summary = say("{layer} comes last, so the loss sees outputs of which some are set to zero.", layer=made)
            left_out = fix(say("Leave the last Dropout out"), remove_layer(made), does=Action.REMOVE_STEP)
            yield Finding(summary, made, fixes=[left_out])
    if training.seen:
        yield from _settings(training)
        yield from _lagging_averages(training)
