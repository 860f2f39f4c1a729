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
from tfnbhelper.proposals.size_edits import correct
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, fix, tensors_at
from tfnbhelper.rules.training._model import first_embedding


def examine(training: Training) -> Iterator[Finding]:
    data = training.data
    embedding = first_embedding(training)
    size = argument(embedding, "input_dim")
    if not size:
        return
    rows = training.layers[0].setting("input_dim")
    high = census(training.x).high
    if high is None or high < rows:
        return
    changes = correct(training, size, int(high) + 1).edits
    yield Finding(
        say("{data} has ids up to {high}, but the Embedding has {rows} rows.", data=data.x, high=high, rows=rows),
        size,
        tensors_at(training, data.x),
        [fix(say("Give the Embedding {rows} rows", rows=high + 1), changes, does=Action.SET_SIZE)],
    )
