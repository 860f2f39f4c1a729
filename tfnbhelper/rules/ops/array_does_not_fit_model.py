"""A NumPy reshape to the model's input has another number of values than the array.

A reshape cannot change an image's size or its number of channels. The picture must be resized, padded, cropped or
converted before, in the way that the training pictures were.

Advice: Resize the image to the model's size and colours. A reshape cannot change the number of values.

Before:
    model.predict(gray.reshape(1, 36, 40, 1))  # gray is 30 x 40

After:
    model.predict(tf.image.resize(gray[None, ..., None], (36, 40)))
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import count
from tfnbhelper.proposals.finding import Finding, choice, fix
from tfnbhelper.proposals.mismatches.reshapes import Reshaping, reshaping
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS, following_calls, given
from tfnbhelper.provenance.layers import is_model
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref


def _feeds_model(case: Case, found: Reshaping, call: Ref) -> bool:
    if any(
        c.last_identifier in RUNS and (x := given(c, "x")) and call in lineage(x) and is_model(case, c.receiver)
        for c in following_calls(case, call)
    ):
        return True
    return len(found.wants) > 2 and any(
        (v.shape or ())[1:] == found.wants[1:] for model in case.models for v in model.inputs
    )


def find(case: Case) -> Finding | None:
    found = None if case.evidence.in_framework else reshaping(case)
    if not found or not found.call or not found.source or not _feeds_model(case, found, found.call):
        return None
    summary = say(
        "{source} has {values} values, which no reshape can turn into the model's {wants}.",
        source=found.source,
        values=found.values,
        wants=found.wants,
    )
    rows = found.has[0] if len(found.has) > 1 else None
    if rows and found.wants[0] != rows and count(found.has[1:]) == count(found.wants[1:]) and found.sizes:
        summary = say(
            "{source} has {rows} samples, but the reshape asks for {wants}.",
            source=found.source,
            rows=rows,
            wants=found.wants[0],
        )
        return Finding(
            summary,
            found.call,
            found.tensors(),
            [fix("Let the number of samples follow the data", edits.replace(found.sizes[0], "-1"))],
        )
    index = (
        {2: "[None, ..., None]", 3: "[None]"}.get(len(found.has))
        if len(found.wants) == 4 and found.wants[0] in (1, -1)
        else None
    )
    same_channels = (found.has[2:] or (1,)) == found.wants[3:]
    resize = (
        edits.replace(
            found.call, f"{case.tf}.image.resize({edits.operand(found.source)}{index}, {found.wants[1:3]}).numpy()"
        )
        if index and same_channels
        else []
    )
    return Finding(
        summary,
        found.call,
        found.tensors(),
        [choice("Resize it instead", resize, "The picture is stretched if its proportions differ.")],
    )
