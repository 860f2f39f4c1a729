"""What the kinds of mismatch share in wording a requirement."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tfnbhelper.model.diagnosis import TensorInfo
from tfnbhelper.model.message import Message
from tfnbhelper.model.shapes import batched, compare, mark
from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.requirements.requirement import Requirement, Side
from tfnbhelper.rules.finding import Basis, Finding, tensor
from tfnbhelper.source.refs import Ref

Word = Callable[[Requirement, Proposal | None], Finding | None]


def when(**pattern: object) -> Callable[[Callable[[Requirement], Finding | None]], Word]:
    """Asks a kind only about the requirements whose fields have these values."""

    def ask(word: Callable[[Requirement], Finding | None], need: Requirement, best: Proposal | None) -> Finding | None:
        return word(need) if all(getattr(need, name) == value for name, value in pattern.items()) else None

    return lambda word: partial(ask, word)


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
    involved: Ref | None = None,
) -> Finding:
    """For a pattern of the requirement. `origin` is where the value went bad, and `involved` only where to look."""
    return Finding(summary, origin or involved, both(need, remark, gaps), basis=Basis.SHAPES, is_cause=not involved)


def unaligned(need: Requirement, summary: Message) -> Finding:
    """For a call whose two sides are not meant to line up."""
    return Finding(summary, need.site, [shown(need.has), shown(need.wants)], basis=Basis.SHAPES)


def by_its_fix(need: Requirement, summary: str = "", remark: str = "", gaps: tuple[int, ...] | None = None) -> Finding:
    """For a fault that is known by the edit which mends it. That edit's reason follows the summary."""
    return Finding(summary, None, both(need, remark, gaps), basis=Basis.MARKS)


def in_general(need: Requirement, summary: Message, involved: Ref | None = None) -> Finding:
    """For any requirement of a consumer that no other kind knows better."""
    return Finding(summary, involved, both(need), basis=Basis.SYMPTOM, is_cause=False)
