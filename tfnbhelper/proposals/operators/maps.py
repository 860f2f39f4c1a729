"""Brings feature maps that several layers have sized back to one shape."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.candidate import LAST_RESORT, NEW_ARCHITECTURE, PLAUSIBLE, POSSIBLE, Candidate, offer
from tfnbhelper.proposals.layer_edits import append_layer
from tfnbhelper.proposals.mismatch import Mismatch, Side
from tfnbhelper.proposals.operators.layers import (
    effect_of,
    layer_steps,
    spelled_like,
)
from tfnbhelper.proposals.sizes import correct_shape
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import RECURRENT, input_declaration
from tfnbhelper.provenance.trails import Step
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_INTERPOLATED = "The architecture changes: those maps are interpolated."


def where_sizes_part(side: Side) -> Step | None:
    """The layer that rounded a size while it made the maps smaller, so that growing them does not bring it back."""
    shrinking = [step for step in layer_steps(side)[::-1] if _stride(step) > 1 and step.takes and step.gives]
    return next((s for s in shrinking if any((size or 0) % _stride(s) for size in (s.takes or ())[1:-1])), None)


def _stride(step: Step) -> int:
    strides = step.layer.setting("strides") if step.layer and "Transpose" not in step.last_identifier else None
    return int(max(strides) if isinstance(strides, tuple) else strides or 1)


def _rounding(side: Side) -> tuple[Step, str, list[int]] | None:
    """That layer, what to say of it, and the nearest input sizes that no layer would round."""
    if not (step := where_sizes_part(side)):
        return None
    layers = [
        step for step in layer_steps(side) if step.takes and step.gives and len(step.gives) == len(side.shape or ())
    ]
    given, factor = (layers[-1].takes or (0, 0))[1] or 0, 1
    for layer in layers:
        factor *= _stride(layer)
    nearest = [size for size in (given - given % factor + factor, given - given % factor) if size and given % factor]
    sentence = "{layer} rounds {takes} to {gives}."
    sentence += " No layer would round an input of {nearest}." * bool(nearest)
    sizes = " or ".join(map(str, nearest[::-1]))
    return (
        step,
        say(sentence, layer=step.label, takes=(step.takes or ())[1:-1], gives=(step.gives or ())[1:-1], nearest=sizes),
        nearest,
    )


def even_out_maps(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """Maps that differ in height or width are brought to one size, by another input size or else by resizing."""
    for side, other in mismatch.pairings:
        has, wants, layers = side.shape or (), other.shape or (), layer_steps(side)
        if not layers or len(has) != 4 or len(wants) not in (3, 4) or has[1:3] == wants[1:3] or None in wants[1:3]:
            continue
        step, because, nearest = _rounding(side) or (None, "", [])
        declared = input_declaration(case, [step.ref for step in side.steps[::-1] if step.ref.is_call])
        value = case.value(declared)
        for size in nearest if declared and value and value.as_shape else []:
            assert declared and value and value.as_shape
            old = value.as_shape
            fitted = correct_shape(case, declared, old, (size, size if old[0] == old[1] else old[1], *old[2:]))
            cost = say("The model then takes images of {size} pixels.", size=size)
            yield from offer(
                POSSIBLE, say("Use an input of {size}", size=size), fitted.edits, fitted.origin, because, cost
            )
        grows = any(re.search("UpSampling|Transpose", step.last_identifier) for step in layers)
        prior = PLAUSIBLE + 0.05 if step and grows else LAST_RESORT - 0.05 * (not grows)
        origin = (
            step.ref
            if step
            else next((s.ref for s in layers if s.changes_shape and s.last_identifier != "Conv2D"), layers[0].ref)
        )
        if mismatch.consumer == "merge":
            changes = _resized_like(case, side, other, layers[0].ref)
        else:
            changes = append_layer(
                layers[0].ref, spelled_like(case, layers[0].ref, f"Resizing({wants[1]}, {wants[2]})")
            )
        yield from offer(prior, "Resize the maps to match", changes, origin, because, _INTERPOLATED)


def crop_output(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """A decoder that comes back a little too large."""
    layers, output, target = layer_steps(mismatch.wants), mismatch.wants.shape or (), mismatch.has.shape or ()
    surplus = [(a or 0) - (b or 0) for a, b in zip(output[1:-1], target[1:], strict=False)]
    if mismatch.consumer == "loss" and layers and len(surplus) in (1, 2) and all(0 < extra <= 8 for extra in surplus):
        borders = tuple((extra // 2, extra - extra // 2) for extra in surplus)
        code = spelled_like(case, layers[0].ref, f"Cropping{len(surplus)}D({borders if borders[1:] else borders[0]})")
        step, because, _ = _rounding(mismatch.wants) or (layers[0], "", [])
        cost = "The architecture changes: the decoder's border is cut off."
        prior = PLAUSIBLE + 0.07 if because else LAST_RESORT
        yield from offer(
            prior, "Crop the output to the targets' size", append_layer(layers[0].ref, code), step.ref, because, cost
        )


def forecast_from_last_steps(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """A recurrent model gives one row for each step of its input, and the targets have fewer steps."""
    layers, output, target = layer_steps(mismatch.wants), mismatch.wants.shape or (), mismatch.has.shape or ()
    recurrent = next((step for step in layers if step.last_identifier in RECURRENT), None)
    if mismatch.consumer != "loss" or not recurrent or not len(output) == len(target) == 3 or output[2] != target[2]:
        return
    if (surplus := (output[1] or 0) - (target[1] or 0)) > 0:
        last = layers[0].ref.parent if layers[0].ref.parent.last_identifier == "TimeDistributed" else layers[0].ref
        changes = append_layer(last, spelled_like(case, last, f"Cropping1D(({surplus}, 0))"))
        because = say("{layer} gives a row for each of its {steps} steps.", layer=recurrent.label, steps=output[1])
        cost = say("The architecture changes: its last {steps} steps become the forecast.", steps=target[1])
        yield from offer(PLAUSIBLE + 0.1, "Forecast from the last steps", changes, recurrent.ref, because, cost)


def _resized_like(case: Case, side: Side, other: Side, beside: Ref) -> list[Edit]:
    """The size is read from the other tensor, since the same line may join maps of several sizes."""
    own, like = (s.data.ref if s.data else None for s in (side, other))
    if not own or not like:
        return []
    name = like.text if like.name or (like.last_identifier and not like.is_call) else "skip"
    changes = [] if name == like.text else edits.insert_before(like, f"skip = {like.text}") + edits.replace(like, name)
    return changes + edits.wrap(own, spelled_like(case, beside, f"Resizing({name}.shape[1], {name}.shape[2])("), ")")


def project_shortcut(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """A residual branch that changes the width or strides needs a shortcut that does the same."""
    short, long = sorted((mismatch.has, mismatch.wants), key=lambda side: len({*layer_steps(side)} - {*side.own_steps}))
    has, wants, ref = short.shape or (), long.shape or (), short.data.ref if short.data else None
    joins = any(re.search("(?i)concat|dot", step.last_identifier) for step in mismatch.has.own_steps)
    if mismatch.consumer != "merge" or joins or not ref or len(has) != len(wants) or not layer_steps(long):
        return
    own = [step for step in layer_steps(long) if step not in (*short.steps, *long.own_steps)]
    branch = [step for step in own if step.changes_shape or (not step.gives and step.ref.arg(0, "filters", "units"))]
    stride = round((has[1] or 1) / (wants[1] or 1)) if len(has) > 2 else 1
    if not branch or len(has) < 2 or (has[-1] == wants[-1] and stride < 2):
        return
    width = next(
        (size for step in branch if (size := step.ref.arg(0, "filters", "units")) and case.integer(size) == wants[-1]),
        None,
    )
    units = width.text if width and width.function == ref.function and resolve(width) != width else wants[-1]
    steps = [size for step in branch if (size := step.ref.arg(2, "strides")) and case.integer(size) == stride]
    strides = steps[0].text if len(steps) == 1 and steps[0].function == ref.function else stride
    code = (
        f"Conv{len(has) - 2}D({units}, 1" + f", strides={strides}" * (stride > 1) if len(has) > 2 else f"Dense({units}"
    )
    changes = edits.wrap(ref, spelled_like(case, branch[0].ref, code) + ")(", ")")
    yield from offer(
        PLAUSIBLE + 0.08,
        "Project the shortcut to the same shape",
        changes,
        mismatch.site,
        effect_of(branch[-1]),
        NEW_ARCHITECTURE,
    )
