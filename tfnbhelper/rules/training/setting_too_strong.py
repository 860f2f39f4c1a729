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
import math
import re
from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.layer_edits import remove_layer
from tfnbhelper.provenance.heads import head_of
from tfnbhelper.provenance.layers import constructor
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

PRIORITY = -1
# The calls, the argument's position and names, its default, the values that are suspect, and a usual one.
_SETTINGS = (
    (r"(Spatial|Gaussian|Alpha)?Dropout(\dD)?|dropout", None, ("rate",), None, (0.6, 1), 0.2),
    (r"LSTM|GRU|SimpleRNN", None, ("dropout", "recurrent_dropout"), None, (0.6, 1), 0.2),
    (r"(?i)l[12]|l1_?l2", 0, ("l1", "l2"), 0.01, (0.01, math.inf), 1e-4),
    (r"GaussianNoise", 0, ("stddev",), None, (1, math.inf), 0.1),
    (r"SGD|RMSprop", 1, ("momentum",), None, (0.98, math.inf), 0.9),
    (r"SGD|RMSprop|Adam\w*", None, ("weight_decay",), None, (0.5, math.inf), 0.004),
    (r"SGD|RMSprop|Adam\w*", None, ("clipvalue", "clipnorm", "global_clipnorm"), None, (0, 0.01), 1.0),
    (r"RMSprop|Adam\w*", None, ("epsilon",), None, (0.01, math.inf), 1e-7),
    (r"\w+Crossentropy", None, ("label_smoothing",), None, (0.5, math.inf), 0.1),
    (r"\w+Decay", 1, ("decay_steps",), None, (0, 20), 1000),
    (r"BatchNormalization", None, ("momentum",), 0.99, (0.99, 1), 0.9),
)
_LAGS = "The averages that {setting} uses for predictions lag far behind those of the batches."
_EPOCHS_FOR_AVERAGES = 5


def _is_settling(training: Training) -> bool:
    """The averages of a short run lag behind as a matter of course."""
    return len(training.curve.losses) < _EPOCHS_FOR_AVERAGES or not training.curve.has_learned


def _dropped_outputs(training: Training) -> Iterator[Finding]:
    layers, head = training.model.layers if training.model else [], head_of(training)
    if head and head.applied and layers[-1].is_a("Dropout") and layers[-1].setting("rate"):
        if made := constructor(training, layers[-1], training.model, training.making):
            summary = say("{layer} comes last, so the loss sees outputs of which some are set to zero.", layer=made)
            yield Finding(summary, made, fixes=[fix("Leave the last Dropout out", remove_layer(made))])


def examine(training: Training) -> Iterator[Finding]:
    yield from _dropped_outputs(training)
    calls = list(
        dict.fromkeys([*training.making, *(c for step in training.later_calls for c in calls_behind(step.receiver))])
    )
    for pattern, position, names, default, (low, high), usual in _SETTINGS if training.seen else ():
        found: dict[Ref, list[Edit]] = {}
        for call in (call for call in calls if re.fullmatch(pattern, call.last_identifier)):
            at = int(call.last_identifier.islower()) if "rate" in names else position
            given = [ref for name in names if (ref := call.arg(None, name))] or list(filter(None, [call.arg(at)]))
            for ref in given:
                if (value := training.value(ref)) and value.number is not None and low <= value.number <= high:
                    home = resolve(ref) if resolve(ref).literal is not None else ref
                    found[home] = edits.replace(home, f"{usual:g}")
            if not given and default and not (call.last_identifier == "BatchNormalization" and _is_settling(training)):
                found[call] = edits.add_argument(call, f"{usual:g}" if position == 0 else f"{names[0]}={usual:g}")
        if found:
            first = next(iter(found))
            call = first if first.is_call else first.enclosing(ast.Call) or first.statement
            sentence = _LAGS if pattern == "BatchNormalization" else "{setting} is too strong for this training."
            summary = say(sentence, setting=call)
            changes = [edit for part in found.values() for edit in part]
            yield Finding(
                summary,
                first,
                fixes=[fix(f"Set it to {usual:g}" if len(names) > 1 else f"Set its {names[0]} to {usual:g}", changes)],
                is_suspicion=True,
            )
