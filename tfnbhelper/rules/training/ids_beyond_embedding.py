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
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.layers import constructor
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits


def examine(training: Training) -> Iterator[Finding]:
    model, split = training.model, training.data
    first = model.layers[0] if model and model.layers and len(model.inputs) == 1 else None
    if not first or not first.is_a("Embedding") or not split or (high := census(split.rows.x).high) is None:
        return
    made = constructor(training, first, model, training.making)
    size, rows = made and made.arg(0, "input_dim"), first.setting("input_dim")
    if size and high >= rows:
        summary = say(
            "{data} has ids up to {high}, but the Embedding has {rows} rows.", data=split.x, high=high, rows=rows
        )
        changes = (
            edits.fill(size, "{} + 1")
            if high == rows and size.literal is None
            else edits.replace(size, str(int(high) + 1))
        )
        yield Finding(summary, size, [tensor(split.x, training.value(split.x))], [fix("Give every id a row", changes)])
