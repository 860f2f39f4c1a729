"""A token id is beyond the last row of an Embedding.

An Embedding with `input_dim` n takes the ids 0 to n - 1. A tokenizer numbers its words from 1 and keeps 0 for
padding, so it needs `len(word_index) + 1` rows. On a GPU this fault raises nothing.

Advice: Give the Embedding more rows than the largest id: len(word_index) + 1.

Before:
    Embedding(len(tokenizer.word_index), 16)

After:
    Embedding(len(tokenizer.word_index) + 1, 16)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="embedding", about="range")
def word(need: Requirement) -> Finding:
    (low, high) = need.told
    rows = need.wants.width or 0
    if low < 0:
        summary = say("The Embedding gets the negative id {token}; it takes token ids, not scaled numbers.", token=low)
        return worded(need, summary, origin=need.has.origin or need.site)
    summary = say(
        "The data has the id {highest}, but the Embedding has {rows} rows, for the ids 0 to {last}.",
        highest=high,
        rows=rows,
        last=rows - 1,
    )
    return worded(need, summary, involved=need.site)
