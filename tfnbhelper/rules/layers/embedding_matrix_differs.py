"""An Embedding's sizes are not those of the matrix that it is to start from.

The matrix has a row for each id, the padding id 0 included, and as many columns as the word vectors are long.

Advice: Take the Embedding's two sizes from the matrix's shape.

Before:
    Embedding(len(word_index), 100, weights=[matrix])  # matrix has one more row
After:
    Embedding(len(word_index) + 1, 100, weights=[matrix])
"""

from __future__ import annotations

from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="embedding", about="shape")
def word(need: Requirement) -> Finding:
    return worded(need, need.say("{data} is {has}, but the Embedding is {wants}."), involved=need.site)
