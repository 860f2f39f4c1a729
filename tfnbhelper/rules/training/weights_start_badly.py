"""The weights start all alike, or far too large or small.

Units that start alike get the same gradient, and stay alike for ever. Keras's default draws weights that suit the size
of each layer.

Advice: Leave the initializer at its default.

Before:
    Dense(64, activation="relu", kernel_initializer="zeros")

After:
    Dense(64, activation="relu")
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, Level, fix
from tfnbhelper.rules.training._model import suspicion, written_name
from tfnbhelper.source import edits

_ALIKE = re.compile("(?i)zeros?|ones?|constant")
_DRAWN = "glorot|he_?(normal|uniform)|lecun|orthogonal|variance"
_GOOD = {
    "kernel_initializer": _DRAWN,
    "bias_initializer": f"{_DRAWN}|zeros",
    "embeddings_initializer": f"{_DRAWN}|constant",
}


def examine(training: Training) -> Iterator[Finding]:
    for keyword, good in _GOOD.items():
        given = [call.keywords[keyword] for call in training.making if keyword in call.keywords]
        odd = [ref for ref in given if not re.match(good, written_name(ref), re.I)]
        if not odd:
            continue
        summary = say("{name} makes the weights start at a size that does not suit the layers.", name=odd[0])
        if _ALIKE.fullmatch(written_name(odd[0])):
            summary = say("{name} makes the weights start all alike.", name=odd[0])
        changes = edits.remove_item(odd)
        default = fix(say("Use the default initializer"), changes, does=Action.SET_ARGUMENT)
        yield suspicion(summary, odd[0], default, level=Level.UNUSUAL)
