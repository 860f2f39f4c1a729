"""The model's output and the targets differ in size or in rank.

Image and sequence targets need an output of just their shape. Pooling rounds odd sizes, and convolutions
without padding trim the border, so a decoder may not get back to where the encoder began. A sequence of targets
needs `return_sequences=True`.

Advice: Change the last layers until model.output_shape is the shape of the targets.

Before:
    Conv2D(1, 3)  # 28 x 28 becomes 26 x 26

After:
    Conv2D(1, 3, padding="same")
"""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper.evidence.models import Layer
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.losses import LossMismatch, loss_mismatch
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators import arguments, conversions, layers, maps
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import constructor
from tfnbhelper.source import edits

PRIORITY = -1


def _has_steps(layer: Layer, found: LossMismatch) -> bool:
    """Whether a layer reads as many steps as there are targets, as far as that is known."""
    return all(fits((given.shape or ())[1:2], found.target[1:2]) for given in layer.inputs[:1])


def _sequence(case: Case, found: LossMismatch) -> Finding | None:
    recurrent = [layer.core for layer in (found.model.layers if found.model else []) if layer.core.is_a("RNN")]
    call = constructor(case, recurrent[-1], found.model, found.calls) if recurrent else None
    if not call or recurrent[-1].setting("return_sequences") or not _has_steps(recurrent[-1], found):
        return None
    summary = say(
        "{labels} has a target for every step, but the last {layer} returns only its final step.",
        labels=found.data.label,
        layer=recurrent[-1].cls,
    )
    return Finding(
        summary,
        call,
        found.tensors(),
        [fix("Return the whole sequence", edits.set_argument(call, "return_sequences", "True"))],
    )


def find(case: Case) -> Finding | None:
    found = loss_mismatch(case)
    if not found:
        return None
    target, output = found.target, found.output
    wants = output[:-1] if found.family == "sparse" and len(target) < len(output) else output
    if fits(target, wants):
        return None
    summary = say(
        "The model outputs {output}, but {labels} is {target}.", output=output, labels=found.data.label, target=target
    )
    if (
        len(output) == 2
        and len(target) >= (2 if found.family == "sparse" else 3)
        and target[1] != 1
        and (steps := _sequence(case, found))
    ):
        return steps
    if not (mismatch := mismatch_of(case)):
        return Finding(summary, None, found.tensors())
    operators = (
        conversions.convert_value,
        arguments.pad_convolutions,
        maps.crop_output,
        maps.even_out_maps,
        layers.widen_and_fold,
    )
    return replace(first_guess(case, mismatch, *operators, summary=summary), tensors=found.tensors())
