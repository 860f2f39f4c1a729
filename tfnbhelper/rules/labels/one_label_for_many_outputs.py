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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.losses import loss_mismatch, loss_refs, resize_head, swap_loss
from tfnbhelper.provenance.case import Case


def find(case: Case) -> Finding | None:
    found = loss_mismatch(case)
    if not found or found.is_metric or not found.one_per_output or found.output[-1] == 1:
        return None
    if found.family != "binary" and not (found.family == "regression" and found.activation == "softmax"):
        return None
    sentence = "{loss} needs a label for each of the model's {units} outputs, but {labels} has one for each sample."
    summary = say(sentence, loss=found.loss, units=found.output[-1], labels=found.data.label)
    named = next(iter(loss_refs(case, found)), None)
    two_classes = (found.numbers.high or 0) <= 1 if found.numbers else found.output[-1] == 2
    narrowed = resize_head(case, found, 1) if two_classes and found.family == "binary" else None
    single = fix(
        "Use one sigmoid output",
        narrowed.edits if narrowed else None,
        "The model then gives one probability for each sample.",
    )
    sparse = swap_loss(case, found, "sparse")
    many = fix("Use the sparse categorical loss", sparse and sparse + found.set_activation(case, "softmax"))
    if narrowed and single and (found.activation != "softmax" or found.output[-1] != 2):
        return Finding(summary, narrowed.origin, found.tensors(), [single, many])
    return Finding(summary, named, found.tensors(), [many, single])
