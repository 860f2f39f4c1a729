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
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve

_ALIKE = re.compile("(?i)zeros?|ones?|constant|fill")
_GOOD = re.compile("(?i)glorot|he_?(normal|uniform)|lecun|orthogonal|variance")


def _of_layers(training: Training) -> Iterator[Finding]:
    for keyword in ("kernel_initializer", "bias_initializer", "embeddings_initializer"):
        given = {
            ref: str(resolve(ref).literal or resolve(ref).last_identifier)
            for call in training.making
            if (ref := call.arg(None, keyword))
        }
        usual = "(?i)zeros" if keyword == "bias_initializer" else "(?i)constant" if keyword[0] == "e" else "$"
        odd = [ref for ref, name in given.items() if not _GOOD.match(name) and not re.match(usual, name)]
        if odd:
            how = "all alike" if _ALIKE.fullmatch(given[odd[0]]) else "at a size that does not suit the layers"
            summary = say("{initializer} makes the weights start {how}.", initializer=odd[0], how=how)
            changes = [edit for ref in odd for edit in edits.remove_item(ref)]
            yield Finding(summary, odd[0], fixes=[fix("Use the default initializer", changes)], is_suspicion=True)


def _of_variables(training: Training) -> Iterator[Finding]:
    starts = [
        start
        for call in training.making
        if call.last_identifier == "Variable" and (start := call.arg(0, "initial_value"))
    ]
    odd = {
        start: shape
        for start in starts
        if re.fullmatch("zeros|ones|normal|uniform|truncated_normal", start.last_identifier)
        and (shape := start.arg(0, "shape"))
        and len(resolve(shape).items) > 1
    }
    if len(odd) > 1 or any(start.function for start in odd):
        first = next(iter(odd))
        drawn = f"{training.keras}.initializers.GlorotUniform()"
        changes = [edit for start, shape in odd.items() for edit in edits.replace(start, f"{drawn}({shape.text})")]
        how = "all alike" if _ALIKE.fullmatch(first.last_identifier) else "at a size that does not suit the layers"
        summary = say("{start} makes the weights start {how}.", start=first, how=how)
        yield Finding(summary, first, fixes=[fix("Draw them as Keras would", changes)], is_suspicion=True)


def examine(training: Training) -> Iterator[Finding]:
    yield from _of_layers(training)
    yield from _of_variables(training)
