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

from tfnbhelper.library.calls import argument
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare, fits
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.rules.finding import Finding, Said, cure, tensor, tensor_of, when_said
from tfnbhelper.source import edits


def _batch_shape(case: Case) -> Shape | None:
    """That of a stateful model which failed in a step."""
    if not case.run or not case.run.stepped or case.loss:
        return None
    model = case.run.model
    is_stateful = any(layer.core.setting("stateful") for layer in model.layers)
    return model.inputs[0].shape if is_stateful and len(model.inputs) == 1 else None


@when_said(r"(?i)shape|batch size|dimension")
def find(case: Case, said: Said) -> Finding | None:
    wants = _batch_shape(case)
    call = case.run_call
    data = run_data(case, "x") if wants else None
    if not wants or not call or not data or not data.shape:
        return None
    size, rows = wants[0], data.shape[0]
    if not size or not rows or not fits(data.shape[1:], wants[1:]):
        return None
    given = argument(call, "batch_size")
    shown = compare(tensor_of(data), tensor(say("input of {name}", name=call.receiver), wants))
    if rows % size and not argument(call, "validation_split"):
        summary = say(
            "The stateful model takes batches of exactly {size}, but the {rows} samples of {data} leave {rest}.",
            size=size,
            rows=rows,
            data=data,
            rest=rows % size,
        )
        return Finding(summary, given or call, shown)
    batch = case.integer(given) if given else 32
    if batch in (None, size) or data.is_dataset:
        return None
    summary = say(
        "The stateful model takes batches of exactly {size}, but {method} makes batches of {batch}.",
        size=size,
        method=call.word,
        batch=batch,
    )
    changes = edits.set_argument(call, "batch_size", str(size))
    plan = cure(say("Use batches of {size}", size=size), changes)
    return Finding(summary, given or call, shown, [plan])
