"""A binary loss gets one label for each sample, but the model has several outputs.

`binary_crossentropy` compares every output with a label of its own. Two classes are written either as one
sigmoid output with that loss, or as a softmax over both with `sparse_categorical_crossentropy`.

Advice: End the model in one sigmoid unit, or use sparse_categorical_crossentropy.

Before:
    Dense(2, activation="softmax")  # with loss="binary_crossentropy"

After:
    Dense(2, activation="softmax")  # with loss="sparse_categorical_crossentropy"
"""

from __future__ import annotations

from tfnbhelper._walks import first_of
from tfnbhelper.proposals.loss_edits import where_named
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="loss", flaw="one label")
def word(need: Requirement) -> Finding:
    summary = need.say(
        "{name} needs a label for each of the model's {units} outputs, but {data} has one for each sample.",
        units=need.wants.width,
    )
    return worded(need, summary, origin=first_of(where_named(need)))
