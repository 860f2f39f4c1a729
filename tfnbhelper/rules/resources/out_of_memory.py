"""A tensor does not fit into memory.

If the tensor's first size is the batch size, a smaller batch helps. If it is a weight, the layer is too large:
most often a Dense layer right after Flatten on big feature maps. Memory that a failed run holds may come free
only with a restart of the kernel.

Advice: Use a smaller batch, smaller inputs or a smaller layer, after a restart of the kernel.

Before:
    model.fit(x, y, batch_size=512)

After:
    model.fit(x, y, batch_size=128)
"""

from __future__ import annotations

import re

from tfnbhelper._walks import first_of
from tfnbhelper.evidence.messages import shape_in
from tfnbhelper.evidence.models import Layer
from tfnbhelper.library.calls import argument
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.model.shapes import count, mark
from tfnbhelper.proposals.size_edits import correct
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import constructor, failing_model
from tfnbhelper.rules.finding import Finding, choice, tensor

_BYTES = {"double": 8, "int64": 8, "half": 2, "bfloat16": 2, "uint8": 1, "bool": 1}  # the others take 4


def find(case: Case) -> Finding | None:
    if said := case.match_message(r"OOM when allocating tensor (?:with|of) shape ?(\[[\d,]*\])(?: and type (\w+))?"):
        return _for_a_tensor(case, shape_in(said[1]), said[2])
    if case.match_message(
        "Dst tensor is not initialized|failed to allocate memory|Out of memory while trying to allocate"
    ):
        return Finding(say("The device ran out of memory."), case.site)
    return None


def _for_a_tensor(case: Case, shape: Shape, dtype: str) -> Finding:
    size = _in_words((count(shape) or 0) * _BYTES.get(dtype, 4) / 2**20)
    layer = _failing_layer(case)
    summary = say("There is no room for a tensor of shape {shape}, which takes {size}.", shape=shape, size=size)
    if layer:
        summary = say(
            "There is no room for a tensor of shape {shape}, which takes {size}, in the layer {layer}.",
            shape=shape,
            size=size,
            layer=layer.name,
        )
    shown = tensor(say("the tensor"), shape)
    for call in reversed(case.all_calls()):
        batch = argument(call, "batch_size")
        rows = case.integer(batch)
        if batch and rows and rows > 1 and shape[:1] == (rows,):
            smaller = correct(case, batch, max(rows // 4, 1))
            cost = say("Smaller batches change the course of training; the learning rate may need to follow.")
            plan = choice(say("Use a smaller batch"), smaller.edits, cost, does=Action.SET_SIZE)
            return Finding(summary, smaller.origin, [mark(shown, 0)], [plan])
    return Finding(summary, (layer and constructor(case, layer)) or case.site, [shown])


def _in_words(megabytes: float) -> str:
    if megabytes >= 1024:
        return f"{megabytes / 1024:,.1f} GB"
    return f"{megabytes:,.0f} MB" if megabytes >= 1 else say("under 1 MB")


def _failing_layer(case: Case) -> Layer | None:
    if case.op and (model := failing_model(case)):
        for layer in model.layers:
            if re.search(rf"(^|/){re.escape(layer.name)}(_1)?(/|$)", case.op.node):
                return layer
    return first_of(call.layer for call in reversed(case.layer_calls))
