"""The model gives a prediction for every position, but there is one label for each sample.

Dense acts on the last axis only. On feature maps or sequences it keeps the other axes, so something before it
must flatten or pool them. A recurrent layer drops the time axis unless `return_sequences` is set.

Advice: Put Flatten or a global pooling before the last Dense, or drop the last return_sequences.

Before:
    Conv2D(16, 3), Dense(5)

After:
    Conv2D(16, 3), Flatten(), Dense(5)
"""

from __future__ import annotations

from itertools import takewhile

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.layer_edits import insert_layer, layer_named
from tfnbhelper.proposals.mismatches.losses import loss_mismatch
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import constructor
from tfnbhelper.source import edits

_ON_LAST_AXIS = ("Dense", "Dropout", "Activation", "Softmax", "BatchNormalization", "ReLU", "LeakyReLU")


def find(case: Case) -> Finding | None:
    found = loss_mismatch(case)
    if not found or len(found.output) < 3 or len(found.target) > 2:
        return None
    if len(found.target) == 2 and found.target[1] not in (1, found.output[-1]):
        return None
    if (
        len(found.output) == 3
        and found.target == found.output[:2]
        and found.family in ("sparse", "categorical")
        and found.target[1] != found.output[2]
    ):
        return None
    model = found.model
    layers = model.layers if model else []
    head = list(takewhile(lambda layer: layer.is_a(*_ON_LAST_AXIS), reversed(layers)))
    body = layers[-len(head) - 1] if len(head) < len(layers) else None
    shown = found.tensors("nothing removes these axes")
    if body and body.core.is_a("RNN") and (call := constructor(case, body.core, model, found.calls)):
        if flag := call.arg(None, "return_sequences"):
            summary = say(
                "The last {layer} returns the whole sequence, so the model outputs {output} for labels of {target}.",
                layer=body.core.cls,
                output=found.output,
                target=found.target,
            )
            return Finding(summary, flag, shown, [fix("Return only the last step", edits.remove_item(flag))])
    summary = say(
        "Nothing flattens or pools before the Dense layers, so the model outputs {output} for labels of {target}.",
        output=found.output,
        target=found.target,
    )
    dense = [layer for layer in head if layer.is_a("Dense")]
    first = constructor(case, dense[-1], model, found.calls) if dense else None
    if not first:
        return None if model else Finding(summary, case.site, shown)
    pooling = f"GlobalAveragePooling{len(found.output) - 2}D"
    options = [("Flatten", "Flatten the features first"), (pooling, "Average over the positions first")]
    options = (
        options[1:]
        if None in found.output[1:]
        else options[::-1]
        if body and body.is_a("Embedding", "Model")
        else options
    )
    fixes = [
        fix(title, insert_layer(case, first, layer_named(case, first, word) + "()"), "The architecture changes.")
        for word, title in options
    ]
    return Finding(summary, first, shown, fixes)
