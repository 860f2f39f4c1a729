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
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.layer_edits import insert_layer, layer_named
from tfnbhelper.provenance.layers import RECURRENT
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, Level, fix
from tfnbhelper.rules.training._model import suspicion
from tfnbhelper.source import edits


def examine(training: Training) -> Iterator[Finding]:
    x, layers = training.x, training.layers
    if not training.seen or not is_numeric(x) or x.ndim < 2 or not any(layer.core.is_a(*RECURRENT) for layer in layers):
        return
    first = next(layer for layer in layers if layer.core.is_a("Embedding", "Masking", *RECURRENT))
    made = training.maker_of(first)
    share = (x == 0).mean()
    if not made or first.is_a("Masking") or first.setting("mask_zero") or share < 0.3 or (x[:, -1] == 0).mean() < 0.7:
        return
    if first.is_a("Embedding"):
        changes = edits.set_argument(made, "mask_zero", "True")
        action = Action.SET_ARGUMENT
    else:
        changes = insert_layer(training, made, layer_named(training, made, "Masking()"))
        action = Action.INSERT_LAYER
    summary = say(
        "{share:.0%} of {data} is padding, which the recurrent layer reads after the data.",
        share=share,
        data=training.data.x,
    )
    yield suspicion(summary, made, fix(say("Mask the padding"), changes, does=action), level=Level.UNUSUAL)
