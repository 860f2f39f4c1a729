"""The input and the filters of a `tf.nn` convolution do not fit.

`conv2d` takes an input of (batch, height, width, channels) and filters of (height, width, channels in, channels
out), and the two channel counts must agree.

Advice: Give the input as (batch, height, width, channels), and the filters as (height, width, channels, filters).

Before:
    tf.nn.conv2d(image, kernel, 1, "SAME")  # (28, 28) and (3, 3)

After:
    tf.nn.conv2d(image[None, ..., None], kernel[..., None, None], 1, "SAME")
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.proposals.changes import template, transpose
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.sizes import correct
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.operands import operands_of
from tfnbhelper.provenance.sizes import shape_items
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind


def find(case: Case) -> Finding | None:
    call = (
        case.call("conv2d")
        if case.match_message(r"(?i)rank|dimension|depth|channels") and case.evidence.in_framework
        else None
    )
    refs = [call.arg(0, "input"), call.arg(1, "filters")] if call else []
    values = [case.value(ref) for ref in refs]
    values = values if all(values) else [o.value for o in operands_of(case)[:2]]
    shapes = [value.shape for value in values if value and value.shape]
    if not call or len(shapes) != 2 or not refs[0] or not refs[1]:
        return None
    (image, kernel), shown = shapes, [tensor(ref, value) for ref, value in zip(refs, values, strict=True)]
    if len(image) == len(kernel) == 4:
        if image[3] == kernel[2]:
            return None
        summary = say(
            "{image} has {has} channels, but {filters} is made for {wants}.",
            image=refs[0],
            has=image[3],
            filters=refs[1],
            wants=kernel[2],
        )
        sizes = next(
            (items for c in reversed(calls_behind(refs[1])) if len(items := shape_items(c.arg(0, "shape"))) == 4), None
        )
        if image[1] == kernel[2]:
            return Finding(
                summary,
                call,
                shown,
                [fix("Put the channels last", edits.fill(refs[0], template(case, transpose((0, 2, 3, 1)), values[0])))],
            )
        resized = correct(case, sizes[2], image[3] or 0) if sizes else None
        return Finding(
            summary,
            resized.origin if resized else call,
            [mark(shown[0], 3), mark(shown[1], 2)],
            [fix("Make the filters for those channels", resized.edits if resized else None)],
        )
    summary = say(
        "conv2d takes four axes in both, but {image} is {has} and {filters} is {kernel}.",
        image=refs[0],
        has=image,
        filters=refs[1],
        kernel=kernel,
    )
    channels = kernel[2] if len(kernel) > 2 else 1
    index = {2: "[None, ..., None]", 3: "[None]" if image[-1] == channels else "[..., None]"}.get(len(image), "")
    changes = edits.wrap(refs[0], "", index) if index else []
    changes += edits.wrap(refs[1], "", "[..." + ", None" * (4 - len(kernel)) + "]") if len(kernel) < 4 else []
    return Finding(summary, call, shown, [fix("Add the missing axes", changes)])
