"""A hand-written step calls the model without `training=True`.

Dropout is then off, and batch normalisation never learns its averages.

Advice: Call the model with training=True in the step.

Before:
    logits = model(x)

After:
    logits = model(x, training=True)
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import resolve

PRIORITY = -1


def examine(training: Training) -> Iterator[Finding]:
    trained = {ref.text for ref in lineage(training.step.args[1])} if training.is_loop else set()
    for call in training.model_calls:
        model, name = training.model_at(call.child("func")), call.child("func")
        layers = [layer for layer in model.layers if layer.setting("trainable") is not False] if model else []
        layer = next((layer for layer in layers if layer.is_a("BatchNormalization", "Dropout")), None)
        flag = call.arg(1, "training")
        fixed_inside = any(
            c.arg(None, "training") and resolve(c.keywords["training"]).literal is True for c in training.making
        )
        if (
            not layer
            or not name
            or name.text not in trained
            or (flag and resolve(flag).literal is not False)
            or fixed_inside
        ):
            continue
        summary = say(
            "{call} runs the model as for a prediction, so its {layer} does not do its work.",
            call=call,
            layer=layer.cls,
        )
        mended = fix("Call it with training=True", edits.set_argument(call, "training", "True", 1))
        yield Finding(summary, call, fixes=[mended], is_suspicion=bool(flag))
