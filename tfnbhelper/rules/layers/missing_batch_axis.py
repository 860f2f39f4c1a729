"""One sample is given to a model, which always takes a batch.

The first axis of a model's input counts the samples. Without it, Keras takes the rows of your one sample for
a batch, and reports a shape that you never wrote. `x[None]` makes a batch of one.

Advice: Make it a batch of one with x[None].

Before:
    model.predict(image)  # (48, 64, 3)

After:
    model.predict(image[None])
"""

from __future__ import annotations

from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.changes import Change, change_data
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.inputs import input_mismatch
from tfnbhelper.provenance.case import Case


def find(case: Case) -> Finding | None:
    found = input_mismatch(case)
    if not found or found.data.is_dataset or (case.run.method == "fit" if case.run else case.call("fit")):
        return None
    has, sample = found.has, found.wants[1:]
    if not case.is_live and None in has[1:]:
        return None  # one sample has a size, so this is a dataset
    if not found.model and (has[:1] == (None,) or has[:1] == (32,) and sample[:1] > (32,)):
        has = (*sample[:1], *has[1:])  # the message shows the first 32 rows
    lacks_channel = sample[-1:] == (1,) and fits(has, sample[:-1])
    if not fits(has, sample) and not lacks_channel:
        return None
    summary = found.say("{data} is one sample of shape {has}, but {model} takes a batch of samples.", has=has)
    change = Change("{}[None, ..., None]" if lacks_channel else "{}[None]")
    if found.data.whole and found.data.whole.kind == "table":
        change = Change(change.array.replace("{}", '{np}.asarray({}, "float32")'))
    changes = change_data(case, found.data, change, keep=True)
    made = found.data.origin
    origin = made if made and found.data.ref and made.function == found.data.ref.function else found.data.ref
    shown = found.tensors("the batch axis is missing", (0, len(sample)) if lacks_channel else (0,))
    return Finding(summary, origin, shown, [fix("Make it a batch of one", changes)])
