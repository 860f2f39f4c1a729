"""One record for every fault of shape: a value that has, a consumer that wants, and the steps behind each."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations
from typing import Literal

from tfnbhelper.evidence.models import Model
from tfnbhelper.model.diagnosis import Shape, TensorInfo
from tfnbhelper.model.shapes import compare, count, fits, mark
from tfnbhelper.proposals.finding import tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data
from tfnbhelper.provenance.trails import Size, Step, maker_of_size, trail
from tfnbhelper.source.origins import aliases
from tfnbhelper.source.refs import Ref

Consumer = Literal["model", "layer", "loss", "merge", "reshape", "operation", "samples", "weight"]


@dataclass(eq=False)
class Side:
    """`data` is the value itself, where code can convert it. A size of None in `shape` fits any."""

    case: Case = field(repr=False)
    label: str
    shape: Shape | None
    roots: list[Ref | None] = field(default_factory=list)
    data: Data | None = None
    model: Model | None = None
    own_steps: list[Step] = field(default_factory=list)

    @cached_property
    def steps(self) -> list[Step]:
        return [*self.own_steps, *trail(self.case, self.roots, self.model)]

    @cached_property
    def written(self) -> set[object]:
        """The code that builds its model, with the constants behind it."""
        building = [step.ref for step in self.steps if step.is_layer or step.last_identifier == "Input"]
        return {link for call in building for part in call.walk(ast.expr) for link in aliases(part)}

    def maker_of(self, size: int) -> Size | Step | None:
        """What gave the last axis of that size its size."""
        axes = [axis for axis, own in enumerate(self.shape or ()) if own == size]
        return maker_of_size(self.case, self.steps, self.shape or (), axes[-1]) if axes else None


@dataclass(frozen=True)
class Mismatch:
    """`sentence` says only what is known for a fact. `kind` is the rule that words this sort of mismatch."""

    consumer: Consumer
    kind: str
    sentence: str
    has: Side
    wants: Side
    site: Ref | None
    told: tuple[int, ...] = ()  # the numbers in the message, where nothing better is known of what is wanted

    @property
    def pairings(self) -> Iterator[tuple[Side, Side]]:
        """Each side that may give way, with the one that then stays."""
        yield self.has, self.wants
        yield self.wants, self.has

    @property
    def differences(self) -> set[str]:
        """In which of "rank", "rows", "middle" and "last" the two may differ."""
        has, wants = self.has.shape, self.wants.shape
        follows_from_any = ("reshape-size", "reshape-layer-size", "matmul-sizes", "layer-built-for-another-width")
        if not has or not wants or self.kind in (*follows_from_any, "shapes-differ"):
            return {"rank", "rows", "middle", "last"}
        if self.consumer == "samples":
            return {"rows"}
        if len(has) != len(wants):
            return {"rank", *["last", "middle"] * (self.consumer in ("loss", "operation"))}
        parts = {"rows": slice(1), "middle": slice(1, -1), "last": slice(-1, None)}
        flat = {"middle"} if len(has) == 2 and not fits(has[1:], wants[1:]) else set()  # it may have been flattened
        return flat | {name for name, part in parts.items() if not fits(has[part], wants[part])}

    def tensors(self) -> list[TensorInfo | None]:
        shown = []
        for side in (self.has, self.wants):
            value = side.data.value if side.data and side.data.shape == side.shape else None
            tells = side.shape is not None and (any(side.shape) or side is self.has)
            shown.append(tensor(side.label.removeprefix("the "), value or side.shape) if tells else None)
        if self.kind == "matmul-sizes":
            inner = max(len(self.wants.shape or ()) - 2, 0)
            return [mark(shown[0], -1, remark="the marked sizes must be equal"), mark(shown[1], inner)]
        return shown if self.consumer == "reshape" else compare(shown[0], shown[1])


def made_unlike(side: Side, other: Side) -> Ref | None:
    """The step that gave a value the size which the other side lacks, or else its last shape."""
    odd = [size for size in (side.shape or ())[1:] if size and size not in (other.shape or ())[1:]]
    if maker := side.maker_of(odd[0]) if odd else None:
        return maker.ref if isinstance(maker, Step) else maker.step.ref
    return side.data.origin if side.data else None


def differing_sizes(mismatch: Mismatch, side: Side, other: Side) -> list[tuple[int, int]]:
    """Each size that `side` has, with what it would have to be. The likeliest pairs come first."""
    own, wanted = side.shape or (), other.shape or ()
    pairs = list(zip(own[::-1], wanted[::-1], strict=False))
    if mismatch.told:
        pairs = [*permutations(mismatch.told, 2), *((size, size + 1) for size in mismatch.told)]
    elif mismatch.consumer == "samples":
        pairs = [(own[0], wanted[0])]
    elif mismatch.consumer == "reshape":
        pairs = [(abs(count(tuple(filter(None, own))) or 0), abs(count(tuple(filter(None, wanted))) or 0))]
        pairs += [(abs(count(own[1:]) or 0), abs(count(wanted[1:]) or 0))]
    elif mismatch.kind == "convolution-operands" and len(own) == len(wanted) == 4:
        pairs = [(own[2], wanted[3])] if side is mismatch.wants else []
    elif mismatch.kind == "matmul-sizes" and len(own) > 1 < len(wanted):
        pairs = [(own[-1], wanted[-2]) if side is mismatch.has else (own[-2], wanted[-1])]
    elif len(own) != len(wanted):
        pairs = [*zip(own[1:], wanted[1:], strict=False), *pairs[: min(len(own), len(wanted)) - 1]]
        if wanted and min(len(own), len(wanted)) <= 2:  # one side may be the other one flattened
            pairs.append((own[-1] if len(own) > 1 else 1, count(wanted[1:])))
    elif mismatch.consumer in ("model", "layer"):
        pairs = pairs[:-1]  # the number of samples is free
    return list(dict.fromkeys((old, new) for old, new in pairs if old and new and old != new and min(old, new) > 0))
