"""What the kinds of mismatch share in wording a requirement."""

from __future__ import annotations

from tfnbhelper.model.diagnosis import TensorInfo
from tfnbhelper.model.message import Message
from tfnbhelper.model.shapes import batched, compare, mark
from tfnbhelper.provenance.requirements.requirement import Requirement, Side
from tfnbhelper.rules.finding import Basis, Finding, tensor
from tfnbhelper.source.refs import Ref


def shown(side: Side) -> TensorInfo | None:
    """The value itself, if the side's shape is its shape or that of its batches."""
    value = side.data.value if side.data else None
    if value and value.shape is not None and (side.shape is None or side.shape in (value.shape, batched(value.shape))):
        return tensor(side.label, value)
    return tensor(side.label, side.shape)


def both(need: Requirement, remark: str = "", gaps: tuple[int, ...] | None = None) -> list[TensorInfo | None]:
    """The two sides in columns, with the axes at fault marked."""
    has = shown(need.has)
    wants = shown(need.wants) if any(need.wants.sizes) and need.wants.label else None
    if need.axes:
        return [mark(has, need.axes[0], remark=remark), mark(wants, need.axes[1])]
    if need.consumer == "reshape" or need.about != "shape":
        return [has, wants]
    return compare(has, wants, remark, gaps) if wants else [mark(has, -1, remark=remark) if remark else has]


def worded(
    need: Requirement,
    summary: Message,
    remark: str = "",
    gaps: tuple[int, ...] | None = None,
    origin: Ref | None = None,
) -> Finding:
    """For a pattern of the requirement. `origin` is where to look if no proposal names a line."""
    return Finding(summary, origin, both(need, remark, gaps), basis=Basis.SHAPES)


def by_its_fix(need: Requirement, summary: str = "", remark: str = "", gaps: tuple[int, ...] | None = None) -> Finding:
    """For a fault that is known by the edit which mends it. That edit's reason follows the summary."""
    return Finding(summary, None, both(need, remark, gaps), basis=Basis.MARKS)


def in_general(need: Requirement, summary: Message, origin: Ref | None = None) -> Finding:
    """For any requirement of a consumer that no other kind knows better."""
    return Finding(summary, origin, both(need), basis=Basis.SYMPTOM)
