"""A recurrent layer reads a long run of padding after the words, and has forgotten them by its end.

A mask makes it skip those steps.

Advice: Mask the padding, or pad in front.

Before:
    Embedding(10000, 32)  # with padding="post"

After:
    Embedding(10000, 32, mask_zero=True)
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.evidence.census import is_numeric
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.layer_edits import insert_layer, layer_named
from tfnbhelper.provenance.layers import RECURRENT, constructor
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits


def examine(training: Training) -> Iterator[Finding]:
    split, layers = training.data, training.model.layers if training.model else []
    first = next((layer for layer in layers if layer.is_a("Embedding", "Masking", *RECURRENT)), None)
    if (
        not split
        or not first
        or first.is_a("Masking")
        or first.setting("mask_zero")
        or not is_numeric(x := split.rows.x)
    ):
        return
    share = float((x == 0).mean())
    if (
        not any(layer.core.is_a(*RECURRENT) for layer in layers)
        or x.ndim < 2
        or share < 0.3
        or (x[:, -1] == 0).mean() < 0.7
    ):
        return
    if made := constructor(training, first, training.model, training.making):
        changes = (
            edits.set_argument(made, "mask_zero", "True")
            if first.is_a("Embedding")
            else insert_layer(training, made, layer_named(training, made, "Masking()"))
        )
        summary = say(
            "{share:.0%} of {data} is padding, which the recurrent layer reads after the data.",
            share=share,
            data=split.x,
        )
        yield Finding(summary, made, fixes=[fix("Mask the padding", changes)], is_suspicion=True)
