"""`batch` cannot stack elements of different shapes.

All elements of a batch must have one shape. Sequences are usually padded, and images resized. Either changes
what the model sees, so the choice is yours.

Advice: Resize or pad the elements before batch, or use padded_batch.

Before:
    dataset.batch(32)

After:
    dataset.padded_batch(32)
"""

from __future__ import annotations

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare
from tfnbhelper.proposals.finding import Basis, Finding, choice, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import pipeline_calls, sibling_pipelines
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind


def find(case: Case) -> Finding | None:
    said = case.match_message(
        r"\[tensor\]: (\[.*?\]), \[batch\]: (\[.*?\])"
        r"|First element had shape (\[.*?\]) and element \d+ had shape (\[.*?\])"
    )
    if not said:
        return None
    shapes = shapes_in(" ".join(filter(None, (said[2], said[1], said[3], said[4]))))
    if len(shapes) != 2:
        return None
    summary = say(
        "The dataset's elements differ in shape, {first} and {other}, so batch() cannot stack them.",
        first=shapes[0],
        other=shapes[1],
    )
    shown = compare(tensor("one element", shapes[0]), tensor("another", shapes[1]))
    batch = next(reversed(pipeline_calls(case, "batch")), None)
    decodes = pipeline_calls(case, "decode_jpeg", "decode_png", "decode_image", "decode_bmp")
    fixes = []
    as_stored = [call for call in decodes if not call.arg(1, "channels")]
    if as_stored and shapes[0][-1] != shapes[1][-1]:
        colour = edits.set_argument(as_stored[0], "channels", "3")
        return Finding(
            summary,
            as_stored[0],
            shown,
            [
                choice(
                    "Decode every image with 3 channels",
                    colour,
                    "Grey images become colour ones, and alpha is dropped.",
                )
            ],
            basis=Basis.SYMPTOM,
        )
    inputs = case.run.model.inputs if case.run else []
    size = inputs[0].shape[1:3] if inputs and inputs[0].shape and inputs[0].rank == 4 else (None,)
    if decodes and None not in size:
        resize = edits.wrap(decodes[-1], f"{case.tf}.image.resize(", f", {size})")
        fixes.append(
            choice(
                say("Resize the images to {size}", size=size),
                resize,
                "Images are stretched to one size, and become float32.",
            )
        )
    if batch:
        twins = [c for ref in sibling_pipelines(case) for c in calls_behind(ref, "batch")[-1:]]
        changes = [edit for call in dict.fromkeys([batch, *twins]) for edit in edits.rename(call, "padded_batch")]
        fixes.append(
            choice(
                "Pad each batch to its largest element",
                changes,
                "The model sees the added zeros, unless it masks them.",
            )
        )
    return Finding(summary, batch, shown, fixes, basis=Basis.SYMPTOM)
