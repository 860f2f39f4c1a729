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

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, Level, fix
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import resolve


def examine(training: Training) -> Iterator[Finding]:
    flags = filter(None, (call.keywords.get("training") for call in training.making))
    if not training.is_loop or any(resolve(flag).literal is True for flag in flags):
        return
    trained = {ref.text for ref in lineage(training.step.args[1])}
    for call, model in training.model_calls.items():
        flag = argument(call, "training")
        if call.func.text not in trained or (flag and resolve(flag).literal is not False):
            continue
        for layer in model.layers:
            if layer.is_a("BatchNormalization", "Dropout") and layer.setting("trainable") is not False:
                summary = say(
                    "{call} runs the model as for a prediction, so its {layer} does not do its work.",
                    call=call,
                    layer=layer.cls,
                )
                changes = edits.set_argument(call, "training", "True")
                mended = fix(say("Call it with training=True"), changes, does=Action.SET_ARGUMENT)
                yield Finding(summary, call, fixes=[mended], is_suspicion=bool(flag), level=Level.TUNING)
                break
