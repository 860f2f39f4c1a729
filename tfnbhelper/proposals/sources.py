"""Where the size on each side of a mismatch came from."""

from __future__ import annotations

from tfnbhelper.model.diagnosis import Source
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.mismatch import Mismatch, Side
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.trails import Size, maker_of_size
from tfnbhelper.source.origins import resolve


def _source(case: Case, side: Side, axis: int | None) -> Source | None:
    shape = side.shape or ()
    maker = None if axis is None else maker_of_size(case, side.steps, shape, axis)
    label = str(shape if axis is None else shape[axis])
    if isinstance(maker, Size):
        home = resolve(maker.ref)
        is_elsewhere = home.location != maker.step.ref.location
        return Source(
            label, home.location, say("given to {step}", step=maker.step.label) if is_elsewhere else side.label
        )
    if maker:
        return Source(label, maker.ref.location, side.label)
    shaping = next((step for step in side.steps if step.gives and not step.hands_on and step.changes_shape), None)
    if (
        axis is None
        and shaping
        and shaping.last_identifier not in ("Sequential", "Model")
        and fits((shaping.gives or ())[1:], shape[1:])
    ):
        return Source(label, shaping.ref.location, side.label)
    made = side.data.origin if side.data and not side.model else None
    return Source(str(shape), made.location, side.label) if made else None


def sources_of(case: Case, mismatch: Mismatch) -> tuple[Source, ...]:
    has, wants = mismatch.has.shape, mismatch.wants.shape
    if not has or not wants or not any(wants):
        return ()
    axes: tuple[int | None, int | None] = (None, None)
    if mismatch.consumer == "samples":
        axes = (0, 0)
    elif mismatch.kind == "matmul-sizes" and len(wants) > 1:
        axes = (-1, -2)
    elif len(has) == len(wants) and mismatch.consumer != "reshape":
        differing = [axis for axis in range(len(has)) if not fits(has[axis : axis + 1], wants[axis : axis + 1])]
        axis = next(iter(differing[:1] if mismatch.consumer == "merge" else differing[-1:]), None)
        axes = (axis, axis)
    return tuple(filter(None, [_source(case, mismatch.has, axes[0]), _source(case, mismatch.wants, axes[1])]))
