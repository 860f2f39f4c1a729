"""The inputs hold ids that the Embedding has no row for.

A CPU raises an error. A GPU and XLA give zeros or the last row instead, so those words are never learned.

Advice: Give the Embedding more rows than the largest id.

Before:
    Embedding(len(word_index), 32)  # ids start at 1

After:
    Embedding(len(word_index) + 1, 32)
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.evidence.census import census
from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.training._model import first_embedding
from tfnbhelper.source import edits


def examine(training: Training) -> Iterator[Finding]:
    data, embedding = training.data, first_embedding(training)
    size = argument(embedding, "input_dim")
    if not size:
        return
    rows, high = training.layers[0].setting("input_dim"), census(data.rows.x).high
    if high is None or high < rows:
        return
    if high == rows and size.literal is None:
        changes = edits.fill(size, "{} + 1")
    else:
        changes = edits.replace(size, str(int(high) + 1))
    yield Finding(
        say("{data} has ids up to {high}, but the Embedding has {rows} rows.", data=data.x, high=high, rows=rows),
        size,
        [tensor(data.x, training.value(data.x))],
        [fix(say("Give every id a row"), changes, does=Action.SET_SIZE)],
    )
