"""A stateful recurrent layer gets a batch of another size than it was built for.

It keeps one state for each row of the batch, so every batch must have the same size: the last one too, and those of
`predict`. Choose a batch size that divides the number of samples, or build a second model for predicting.

Advice: Give it batches of exactly the size that it was built for, in predict too.

Before:
    model.predict(x)  # built with batch_shape=(8, 10, 1)
After:
    model.predict(x, batch_size=8)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.inputs import InputMismatch
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.source import edits

PRIORITY = 1


def find(case: Case) -> Finding | None:
    run, call = case.run, case.run_call
    if not run or not call or not run.stepped or case.loss or not case.match_message(r"(?i)shape|batch size|dimension"):
        return None
    data, inputs = run_data(case, "x"), run.model.inputs
    wants = inputs[0].shape if len(inputs) == 1 else None
    if not any(layer.core.setting("stateful") for layer in run.model.layers) or not wants or not (size := wants[0]):
        return None
    if not data or not data.shape or not (rows := data.shape[0]) or not fits(data.shape[1:], wants[1:]):
        return None
    given = call.arg(2 if run.method != "predict" else 1, "batch_size")
    batch, shown = (
        case.integer(given) if given else 32,
        InputMismatch(data, data.shape, wants, run.model, call.receiver).tensors(),
    )
    if rows % size and not call.arg(None, "validation_split"):
        sentence = "The stateful model takes batches of exactly {size}, but the {rows} samples of {data} leave {rest}."
        return Finding(say(sentence, size=size, rows=rows, data=data.label, rest=rows % size), given or call, shown)
    if batch in (None, size) or data.is_dataset:
        return None
    sentence = "The stateful model takes batches of exactly {size}, but {method} makes batches of {batch}."
    changes = edits.replace(given, str(size)) if given else edits.set_argument(call, "batch_size", str(size))
    summary = say(sentence, size=size, method=run.method, batch=batch)
    return Finding(summary, given or call, shown, [fix(say("Use batches of {size}", size=size), changes)])
