"""The data lacks the channel or feature axis that a layer needs.

Conv2D takes (batch, height, width, channels), and Conv1D and recurrent layers take (batch, steps, features).
Grey images and single series have one channel or feature, and that axis of size 1 must be there.

Advice: Add the axis with x[..., None], and state it in the input shape.

Before:
    model.fit(images, labels)  # (60000, 28, 28)

After:
    model.fit(images[..., None], labels)
"""

from __future__ import annotations

import re

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import batched, fits, mark, missing_ones
from tfnbhelper.proposals.changes import add_axes, change_data
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.mismatches.inputs import input_mismatch
from tfnbhelper.proposals.mismatches.layers import layer_misfit
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.layers import input_declaration
from tfnbhelper.provenance.sizes import shape_items
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve


def _at_first_layer(case: Case) -> Finding | None:
    refused = layer_misfit(case)
    if (
        not refused
        or refused.rank != len(refused.has) + 1
        or refused.shaper
        or (not refused.layer and refused.shaper_call(case))
    ):
        return None
    settled = any(
        re.search("Conv|Pool|LSTM|GRU|RNN", layer.core.cls) for layer in refused.before
    )  # they took this rank
    if settled or (any(layer.is_a("Dense") for layer in refused.before) and len(refused.has) == 2):
        return None
    if not case.is_live and refused.rank == 4 and refused.has[-1] in (1, 3):
        return None  # it may be one picture, cut into batches of rows
    axis = "feature" if refused.rank in (2, 3) else "channel"
    data, declared = model_input(case), input_declaration(case)
    if not case.is_live and refused.rank == 3 and not declared:
        return None  # it may be the axis of time, which an earlier layer took away
    summary = say(
        "{layer} needs a {axis} axis, but its input is {has}.", layer=refused.label, axis=axis, has=refused.has
    )
    shown, changes = refused.tensors(f"a {axis} axis is needed after this"), []
    sample = refused.has[1:] + (1,)
    if data and data.shape and len(data.shape) == refused.rank:
        sample = data.shape[1:]
    elif data and data.shape and len(data.shape) == len(refused.has):
        summary = say(
            "{data} is {has}, without the {axis} axis that {layer} needs.",
            data=data.label,
            has=data.shape,
            axis=axis,
            layer=refused.label,
        )
        shown = [mark(tensor(data.label, data.value), -1, remark=f"a {axis} axis is needed after this")]
        changes = change_data(case, data, add_axes((refused.rank - 1,), refused.rank))
    if declared:
        items = shape_items(declared)
        if items and sample[:-1] == refused.has[1:]:
            changes += edits.wrap(items[-1], "", f", {sample[-1]}")
        elif declared.parent.text.startswith("input_dim"):
            changes += edits.replace(declared.parent, f"input_shape={sample}")
        else:
            changes += edits.replace(declared, str(sample))
    origin = resolve(declared) if declared else data.origin if data and data.ref else refused.made
    return Finding(summary, origin, shown, [fix(say("Add the {axis} axis", axis=axis), changes)])


def find(case: Case) -> Finding | None:
    fed = input_mismatch(case)
    if not fed:
        return _at_first_layer(case)
    axes = missing_ones(batched(fed.has), fed.wants)
    if not axes or (
        fits(fed.has, fed.wants[1:]) and not (case.run and case.run.method == "fit" and not fed.data.is_dataset)
    ):
        return None
    axis = "time" if axes[-1] < len(fed.wants) - 1 else "channel" if len(fed.wants) > 3 else "feature"
    summary = fed.say("{data} is {has}, without the {axis} axis of size 1 that {model} takes.", axis=axis)
    changes = change_data(case, fed.data, add_axes(axes, len(fed.wants)))
    return Finding(
        summary,
        fed.data.origin,
        fed.tensors("this axis is missing", axes),
        [fix(say("Add the {axis} axis", axis=axis), changes)],
    )
