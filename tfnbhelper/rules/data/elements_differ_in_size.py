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

from tfnbhelper._walks import first_of
from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.model.shapes import compare
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import pipeline_calls, sibling_pipelines
from tfnbhelper.rules.finding import Basis, Finding, Said, choice, tensor, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind

_SAID = r"\[tensor\]: \[.*?\], \[batch\]: \[.*?\]|First element had shape \[.*?\] and element \d+ had shape \[.*?\]"


@when_said(_SAID)
def find(case: Case, said: Said) -> Finding | None:
    shapes = shapes_in(said[0])
    if len(shapes) != 2:
        return None
    first, other = sorted(shapes, reverse=True)  # which comes first depends on the threads
    summary = say(
        "The dataset's elements differ in shape, {first} and {other}, so batch() cannot stack them.",
        first=first,
        other=other,
    )
    shown = compare(tensor(say("one element"), first), tensor(say("another"), other))
    decodes = pipeline_calls(case, "decode_jpeg", "decode_png", "decode_image", "decode_bmp")
    for decode in decodes:
        if first[-1] != other[-1] and not argument(decode, "channels"):
            changes = edits.set_argument(decode, "channels", "3")
            cost = say("Grey images become colour ones, and alpha is dropped.")
            plan = choice(say("Decode every image with 3 channels"), changes, cost, does=Action.TRANSFORM)
            return Finding(summary, decode, shown, [plan], basis=Basis.SYMPTOM)
    inputs = case.run.model.inputs if case.run else []
    size = (inputs[0].shape or ())[1:-1] if inputs else ()
    batches = pipeline_calls(case, "batch")[-1:]
    if decodes and len(size) == 2 and None not in size:
        changes = edits.wrap(decodes[-1], f"{case.tf}.image.resize(", f", {size})")
        title = say("Resize the images to {size}", size=size)
        cost = say("Images are stretched to one size, and become float32.")
    else:
        batches += [call for ref in sibling_pipelines(case) for call in calls_behind(ref, "batch")[-1:]]
        changes = edits.rename(batches, "padded_batch")
        title = say("Pad each batch to its largest element")
        cost = say("The model sees the added zeros, unless it masks them.")
    plan = choice(title, changes, cost, does=Action.TRANSFORM)
    return Finding(summary, first_of(batches), shown, [plan], basis=Basis.SYMPTOM)
