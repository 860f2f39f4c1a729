"""Converts a value where it is used: adds, drops or moves axes, regroups it, or adapts an image."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, permutations

from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.shapes import batched, broadcasts, count, fits, without
from tfnbhelper.proposals.candidate import LIKELY, PLAUSIBLE, POSSIBLE, Candidate, offer
from tfnbhelper.proposals.changes import Change, add_axes, change_data, drop_axes, reshape, template, transpose
from tfnbhelper.proposals.mismatch import Mismatch, Side, made_unlike
from tfnbhelper.proposals.sizes import correct_shape
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.layers import input_declaration
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve

_COLOURS = {
    (1, 3): ("{tf}.repeat({}, 3, axis=-1)", "repeat the grey channel", ""),
    (3, 1): ("{tf}.image.rgb_to_grayscale({})", "convert it to grey", "The colours are lost."),
    (4, 3): ("{}[..., :3]", "drop the alpha channel", "Transparency is ignored."),
}
_RESAMPLED = "The images are resampled, and stretched if their proportions differ."


@dataclass(frozen=True)
class Conversion:
    title: str
    change: Change
    shape: Shape
    prior: float
    kind: str = ""
    consequence: str | None = None


def _with_ones(shape: Shape, axes: tuple[int, ...]) -> Shape:
    sizes = iter(shape)
    return tuple(1 if axis in axes else next(sizes) for axis in range(len(shape) + len(axes)))


def regroupings(has: Shape) -> Iterator[Conversion]:
    """The same values under other axes, the plainest first."""
    rank = len(has)
    for added in (1, 2):
        for axes in list(combinations(range(rank + added), added))[::-1]:
            last = rank + added - 1
            is_usual = set(axes) <= {0, last}
            change = Change("{}[None, ..., None]") if axes == (0, last) else add_axes(axes, rank + added)
            title, kind = (
                ("Make it a batch of one", "missing-batch-axis") if 0 in axes else ("Add the axis", "missing-axis")
            )
            yield Conversion(title, change, _with_ones(has, axes), LIKELY - 0.04 * (not is_usual) - 0.02 * added, kind)
    ones = [axis for axis, size in enumerate(has) if size == 1]
    for axes in (axes for dropped in (1, 2) for axes in combinations(ones, dropped)):
        yield Conversion("Drop the axis of size 1", drop_axes(axes), without(has, axes), LIKELY - 0.03, "extra-axis")
    for order in list(permutations(range(rank)))[1:] if rank < 5 else []:
        breaks = sum(b != a + 1 for a, b in zip(order, order[1:], strict=False))
        prior = LIKELY - 0.03 * breaks - 0.1 * (order[0] != 0 and rank > 2)
        moved = tuple(has[axis] for axis in order)
        yield Conversion("Transpose it", transpose(order), moved, prior, "axes-in-another-order")


def _adapted_image(has: Shape, wants: Shape) -> Conversion | None:
    """All that one picture, or a batch of them, lacks to be the images that are wanted."""
    is_one = len(has) == 2 or (len(has) == 3 and has[-1] in (1, 3, 4))
    index = {2: "[None, ..., None]", 3: "[None]" if is_one else "[..., None]", 4: ""}.get(len(has))
    if len(wants) != 4 or index is None:
        return None
    sample = (*has[: len(has) if is_one else 0], *has[1:] * (not is_one), 1)[:3]
    code, steps, costs = "{}" + index, ["make it a batch of one"] * is_one, []
    if not fits(sample[:2], wants[1:3]):
        code = f"{{tf}}.image.resize({code}, {wants[1:3]})"
        steps, costs = [*steps, "resize it"], [_RESAMPLED]
    if not fits(sample[2:], wants[3:]):
        if not (colours := _COLOURS.get((sample[2] or 0, wants[3] or 0))):
            return None
        code, steps, costs = colours[0].replace("{}", code), [*steps, colours[1]], [*costs, colours[2]]
    if len(steps) == is_one or min(size or 0 for size in sample[:2]) < 4:
        return None
    title = ", ".join(steps)
    return Conversion(title[0].upper() + title[1:], Change(code), wants, PLAUSIBLE, "", " ".join(costs).strip() or None)


def conversions(mismatch: Mismatch, side: Side, other: Side) -> Iterator[Conversion]:
    """Those after which `side` may fit."""
    has, wants = side.shape, other.shape
    if has is None:
        return
    loose = mismatch.consumer in ("model", "layer")
    goals = [batched(wants) if loose else wants] if wants else []
    goals += [goal[:-1] for goal in goals if mismatch.consumer == "loss"]  # class ids
    for conversion in regroupings(has):
        keeps_samples = conversion.shape[:1] == has[:1] or not (side.data and side.data.is_dataset)
        if keeps_samples and _may_fit(mismatch, conversion.shape, goals):
            yield conversion
    for goal in (goal for goal in goals if goal and (each := count(goal[1:]))):
        if len(has) != len(goal) and each in (count(has[1:]), count(has)):
            yield Conversion("Reshape it", reshape(batched(goal)), goal, LIKELY - 0.08, "flat-or-shaped")
    if goals and mismatch.consumer == "model" and (image := _adapted_image(has, goals[0])):
        yield image
    if goals and len(has) > 2 and mismatch.consumer == "layer" and len(goals[0]) == 3 and (width := count(has[2:])):
        yield Conversion("Read the rows as steps", reshape((None, has[1], width)), goals[0], POSSIBLE)


def _may_fit(mismatch: Mismatch, shape: Shape, goals: list[Shape]) -> bool:
    if not goals:
        return True
    if mismatch.consumer == "samples":
        return shape[:1] == goals[0][:1]
    if mismatch.kind == "shapes-do-not-broadcast":
        return broadcasts(shape, goals[0]) and (1 not in goals[0] or fits(shape, goals[0]))
    if mismatch.consumer in ("operation", "merge"):
        return len(shape) == len(goals[0]) or mismatch.kind != "joined-shapes-differ"
    return any(fits(shape, goal) for goal in goals)


def convert_value(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    for side, other in mismatch.pairings:
        data = side.data
        if not data or not data.ref:
            continue
        at_use = mismatch.consumer in ("operation", "merge", "layer")
        for conversion in conversions(mismatch, side, other):
            if at_use:
                changes = edits.fill(data.ref, template(case, conversion.change, data.value))
            else:
                is_one = conversion.shape[:1] == (1,) or bool(conversion.consequence)
                changes = change_data(case, data, conversion.change, keep=is_one or data.role == "y")
            origin = made_unlike(side, other) if conversion.consequence else data.origin
            prior = conversion.prior - 0.08 * at_use - 0.01 * (side is mismatch.wants)
            if conversion.consequence and any(step.is_layer for step in side.steps):
                prior /= 2  # what a model makes is better made right
            if other.shape is None or mismatch.told:
                prior /= 2  # that it runs is all that speaks for it
            kind = "" if at_use else conversion.kind
            title = conversion.title.replace(" it", f" {data.ref.label}", 1) if at_use else conversion.title
            yield from offer(
                prior, title, changes, mismatch.site if at_use else origin, "", conversion.consequence, kind
            )


def relay_input(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """A layer inside the model refuses: the data and the declared input get other axes together."""
    data, declared = model_input(case), input_declaration(case)
    value = case.value(declared)
    sample = value.as_shape if value else data.shape[1:] if data and data.shape else None
    if mismatch.consumer != "layer" or not sample or not (declared or data):
        return
    for conversion in regroupings((None, *sample)):
        if conversion.shape[0] is not None:
            continue
        changes = correct_shape(case, declared, sample, conversion.shape[1:]).edits if declared else []
        if data and data.shape and data.shape[1:] == sample:
            changes = [*changes, *change_data(case, data, conversion.change)]
        origin = resolve(declared) if declared else data.origin if data else None
        title = f"Give each sample the shape {conversion.shape[1:]}"
        yield from offer(
            conversion.prior - 0.06, title, changes, origin, f"Each sample is {sample}.", None, conversion.kind
        )
