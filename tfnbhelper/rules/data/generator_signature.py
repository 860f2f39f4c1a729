"""A generator yields something other than its signature declares.

`from_generator` checks every element against `output_signature`. A size that varies, such as that of the short
last batch or of a sequence, must be None there.

Advice: Make the signature state the shapes and dtypes that the generator really yields.

Before:
    tf.TensorSpec((32, 28, 28), tf.float32)

After:
    tf.TensorSpec((None, 28, 28), tf.float32)
"""

from __future__ import annotations

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare, fits, reordering
from tfnbhelper.proposals.changes import template, transpose
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import made_at
from tfnbhelper.provenance.pipelines import pipeline_calls
from tfnbhelper.provenance.sizes import shape_items
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def _declared(generator: Ref) -> list[Ref]:
    signature, shapes = generator.arg(None, "output_signature"), generator.arg(2, "output_shapes")
    if signature:
        return [shape for call in calls_behind(signature, "TensorSpec") if (shape := call.arg(0, "shape"))]
    parts = resolve(shapes).items if shapes else []
    return parts if any(shape_items(part) for part in parts) else list(filter(None, [shapes]))


def find(case: Case) -> Finding | None:
    said = case.match_message(r"yielded an element of shape (\(.*?\)) where an element of shape (\(.*?\)) was expected")
    generator = (
        next(reversed(pipeline_calls(case, "from_generator")), None)
        if case.match_message("`generator` yielded")
        else None
    )
    if not said:
        other = case.match_message(
            r"`generator` yielded an element that (did not match the expected structure|could not be converted)"
        )
        return (
            Finding(
                "The generator yields elements of another structure or dtype than its signature declares.",
                generator,
            )
            if other
            else None
        )
    has, wants = (next(iter(shapes_in(text)), ()) for text in said.groups())
    shown = compare(tensor("yielded", has), tensor("declared", wants))
    short = len(has) == len(wants) > 1 and has[1:] == wants[1:]
    sentence = "The generator yields {has}, but its signature declares {wants}."
    if short:
        sentence = (
            "The generator's signature fixes the first size at {wants[0]}, but one element has {has[0]}; a size that "
            "varies must be None."
        )
    summary = say(sentence, has=has, wants=wants)
    declared = _declared(generator) if generator else []
    sizes = {ref: tuple(case.integer(item) for item in shape_items(ref)) for ref in declared}
    failing = next((ref for ref in declared if sizes[ref] == wants), None)
    if not failing:
        return Finding(summary, generator, shown)
    if len(has) == len(wants) and has[0] != wants[0] and has[1:] == wants[1:]:
        changes = [
            e for ref in declared if sizes[ref][:1] == wants[:1] for e in edits.replace(shape_items(ref)[0], "None")
        ]
        return Finding(summary, failing, shown, [fix("Let the first size vary", changes)])
    if fits(has[1:], wants):
        changes = [
            e
            for ref in declared
            for e in edits.replace(
                ref, "(" + ", ".join(["None", *(i.text for i in shape_items(ref))]) + ",)"[bool(sizes[ref]) :]
            )
        ]
        return Finding(summary, failing, shown, [fix("Declare the batch axis", changes)])
    if order := reordering(has, wants):
        source = made_at(generator)
        turned = edits.fill(source, template(case, transpose(order), None)) if source and not source.is_store else []
        return Finding(summary, source, shown, [fix("Transpose the data", turned)])
    shape = tuple(None if len(has) == len(wants) and wants[axis] is None else size for axis, size in enumerate(has))
    return Finding(
        summary, failing, shown, [fix(say("Declare {shape}", shape=shape), edits.replace(failing, str(shape)))]
    )
