"""The feature maps have become smaller than the next kernel or pool.

Each convolution without padding trims the border, and each pooling halves the size. After a few blocks nothing
is left of a small input. Pad the convolutions, use fewer blocks, or use larger inputs.

Advice: Use padding="same", fewer pooling layers or larger inputs.

Before:
    Conv2D(32, 3), MaxPooling2D()  # four times on 28 x 28

After:
    Conv2D(32, 3, padding="same"), MaxPooling2D()
"""

from __future__ import annotations

import re

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.evidence.models import describe
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.proposals.changes import change_data, transpose
from tfnbhelper.proposals.finding import Finding, choice, fix, tensor
from tfnbhelper.proposals.sizes import correct_shape
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import following_calls
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.layers import building_calls, constructor, input_declaration
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def _has_keras_1_kernel(call: Ref) -> bool:
    sizes = [ref.literal for ref in call.args[1:]]
    return (
        call.last_identifier in ("Convolution2D", "Conv2D")
        and sizes in ([3, 3], [5, 5])
        and not call.arg(None, "strides")
    )


def find(case: Case) -> Finding | None:
    if not case.match_message(
        r"Computed output size would be|Negative dimension size caused by|dimensions in the output is <= 0"
    ):
        return None
    call = case.evidence.layer_calls[-1] if case.evidence.layer_calls else None
    said = case.match_message(r"input shapes: (\[.*?\])|input[ _]shape[=: ]+([(\[].*?[)\]])|inputs=\S*?shape=(\(.*?\))")
    told = shapes_in(next(filter(None, said.groups()))) if said else []
    has = (call.inputs[0].shape if call and call.inputs else None) or next(iter(told), None)
    made = constructor(case, call.layer) if call else None
    summary = say(
        "The feature maps have shrunk to {has}, too small for {layer}."
        if has
        else "The feature maps are too small for {layer}.",
        has=has,
        layer=describe(call.layer) if call else "the next layer",
    )
    shown = [mark(tensor("feature maps", has), *range(1, len(has or ()) - 1))]
    declared = input_declaration(case)
    value = case.value(declared)
    shape = value.as_shape if value else None
    if declared and shape and len(shape) == 3 and shape[0] in (1, 3) and (shape[2] or 0) > 4:
        summary = say(
            "The input shape {shape} has its channels first, but Keras reads {size} as the height.",
            shape=shape,
            size=shape[0],
        )
        changes, data = correct_shape(case, declared, shape, (*shape[1:], shape[0])).edits, model_input(case)
        changes += (
            change_data(case, data, transpose((0, 2, 3, 1))) if data and data.shape and data.shape[1:] == shape else []
        )
        return Finding(summary, declared, shown, [fix("Put the channels last", changes)])
    scope = made and made.function
    calls = [
        *building_calls(case),
        *(scope.calls() if scope else [c for site in case.sites[:1] for c in following_calls(case, site)]),
    ]
    if old := [c for c in dict.fromkeys(calls) if _has_keras_1_kernel(c)]:
        summary = say("{call} is Keras 1's way to give a kernel; today its third argument is the stride.", call=old[0])
        changes = [e for c in old for e in (*edits.wrap(c.args[1], "(", ""), *edits.wrap(c.args[2], "", ")"))]
        cost = "The convolutions then have a stride of 1, and the layers after them get more weights."
        return Finding(summary, old[0], shown, [fix("Give the kernel's size as a pair", dict.fromkeys(changes), cost)])
    fixes = []
    for title, pattern in (
        ("Pad the convolutions", r"Conv(olution)?\dD$"),
        ("Pad the convolutions and the pooling", r"(Conv(olution)?|(?<!Global)(Max|Average)Pool(ing)?)\dD$"),
    ):
        valid = [
            c
            for c in calls
            if re.search(pattern, c.last_identifier) and resolve(c.arg(None, "padding") or c).literal != "same"
        ]
        changes = list(dict.fromkeys(edit for c in valid for edit in edits.set_argument(c, "padding", '"same"')))
        fixes.append(
            choice(
                title,
                changes,
                "The architecture changes: the maps stay larger, and the layers after them get more weights.",
            )
        )
    return Finding(summary, made, shown, fixes)
