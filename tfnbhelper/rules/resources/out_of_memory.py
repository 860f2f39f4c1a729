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

import ast

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import count, mark
from tfnbhelper.proposals.finding import Finding, choice, tensor
from tfnbhelper.proposals.sizes import correct
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import constructor, failing_model

_BYTES = {"float": 4, "double": 8, "half": 2, "int32": 4, "int64": 8, "uint8": 1, "bool": 1, "bfloat16": 2}


def find(case: Case) -> Finding | None:
    said = case.match_message(r"OOM when allocating tensor (?:with|of) shape ?(\[[\d,]*\])(?: and type (\w+))?")
    if not said:
        copying = case.match_message(
            r"Dst tensor is not initialized|failed to allocate memory|Out of memory while trying to allocate"
        )
        return Finding("The device ran out of memory.", case.site) if copying else None
    shape = next(iter(shapes_in(said[1])), ())
    size = (count(shape) or 0) * _BYTES.get(said[2], 4)
    model, node = failing_model(case), case.op.node.split("/") if case.op else []
    named = [layer for layer in (model.layers if model else []) if {layer.name, layer.name + "_1"} & set(node)]
    layer = next(iter(named or [call.layer for call in case.evidence.layer_calls[-1:]]), None)
    made = constructor(case, layer) if layer else None
    sentence = "There is no room for a tensor of shape {shape}, which takes {size}"
    summary = say(
        sentence + (", in the layer {layer}." if layer else "."),
        shape=shape,
        size=f"{size / 2**30:,.1f} GB"
        if size >= 2**30
        else f"{size / 2**20:,.0f} MB"
        if size >= 2**20
        else "under 1 MB",
        layer=layer and layer.name,
    )
    batches = [
        given
        for call in case.relevant_nodes(ast.Call)
        if (given := call.arg(0 if call.last_identifier == "batch" else None, "batch_size"))
    ]
    batch = next((ref for ref in reversed(batches) if shape and case.integer(ref) == shape[0] != 1), None)
    if not batch:
        return Finding(summary, made or case.site, [tensor("the tensor", shape)])
    smaller = correct(case, batch, max((shape[0] or 1) // 4, 1))
    cost = "Smaller batches change the course of training; the learning rate may need to follow."
    return Finding(
        summary,
        smaller.origin,
        [mark(tensor("the tensor", shape), 0)],
        [choice("Use a smaller batch", smaller.edits, cost)],
    )
