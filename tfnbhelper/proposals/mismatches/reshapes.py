"""A reshape that failed: how many values it had, and the shape it was asked for."""

from __future__ import annotations

import ast
import math
from dataclasses import dataclass

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.model.diagnosis import Shape, TensorInfo
from tfnbhelper.model.shapes import count
from tfnbhelper.proposals.finding import tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.sizes import shape_items
from tfnbhelper.source.origins import dotted_name
from tfnbhelper.source.refs import Ref


@dataclass(frozen=True)
class Reshaping:
    values: int
    has: Shape
    wants: Shape
    call: Ref | None
    source: Ref | None
    sizes: list[Ref]
    in_dataset: bool

    @property
    def needs(self) -> int:
        return math.prod(size for size in self.wants if size and size > 0)

    def tensors(self) -> list[TensorInfo | None]:
        return [tensor(self.source or "the tensor", self.has), tensor("requested shape", self.wants)]


def reshape_parts(call: Ref) -> tuple[Ref | None, list[Ref]]:
    """What is reshaped, and the sizes, for `tf.reshape(x, shape)` and `x.reshape(…)` alike."""
    if call.receiver and not dotted_name(call):
        return call.receiver, call.args if len(call.args) > 1 else shape_items(call.arg(0))
    return call.arg(0, "tensor", "x"), shape_items(call.arg(1, "shape", "newshape"))


def branches_on_many(case: Case) -> int | None:
    """How many values the condition of a converted `if` has. The reshape to one value is AutoGraph's own."""
    said = case.match_message(r"reshape is a tensor with (\d+) values, but the requested shape has 1\b")
    site = case.site.statement if said and case.site else None
    branches = site and (isinstance(site.node, (ast.If, ast.While)) or case.candidates(ast.IfExp, site=site))
    return int(said[1]) if said and branches and not case.calls("reshape") else None


def reshaping(case: Case) -> Reshaping | None:
    said = (
        case.match_message(
            r"reshape is a tensor with (\d+) values, but the requested shape (?:has|requires a multiple of) (\d+)"
        )
        or case.match_message(r"Cannot reshape a tensor with (\d+) elements to shape \S+ \((\d+) elements\)")
        or case.match_message(r"cannot reshape array of size (\d+) into shape ()")
    )
    uneven = case.match_message(r"evenly divisible by (\d+) but is (\d+) for [^\n]{0,200}Reshape")
    numbers = said.groups() if said else uneven.groups()[::-1] if uneven else None
    op = case.op
    if not numbers and (
        elided := case.match_message(r"Incompatible shapes at component \d+: expected (\[.*?\]) but got (\[.*?\])")
    ):
        return _elided(case, *shapes_in(" ".join(elided.groups())))
    if not numbers or (op and op.frames and any(f.user for f in op.frames) and not op.direct and not op.in_dataset):
        return None
    calls = case.calls("reshape") or (_only_reshape(case) if op and op.in_dataset else [])
    if not calls and branches_on_many(case):
        return None
    if len(calls) > 1 and numbers[1]:
        calls = [call for call in calls if _product(case, call) in (int(numbers[1]), None)]
    call = calls[0] if len(calls) == 1 else None
    source, sizes = reshape_parts(call) if call else (None, [])
    values = int(numbers[0])
    given = op.arguments.get("shape") if op else None
    wants = (given and given.as_shape) or tuple(case.integer(size) for size in sizes)
    if not wants or None in wants:
        wants = next(iter(shapes_in(case.message.partition("to shape")[2])), wants or (int(numbers[1] or 0),))
    known = [v for v in (op.operands[0] if op and op.operands else None, case.value(source)) if v]
    has = next((v.shape for v in known if v.shape is not None and v.size == values), (values,))
    return Reshaping(values, has, wants, call, source, sizes, bool(op and op.in_dataset))


def _elided(case: Case, *shapes: Shape) -> Reshaping | None:
    """The graph's optimiser drops a reshape from one axis to one, so the dataset reports the misfit."""
    if len(shapes) != 2:
        return None
    needs, values = (shape[-1] or 0 for shape in shapes)
    calls = [call for call in _only_reshape(case) if _product(case, call) == needs]
    return Reshaping(values, (values,), (needs,), calls[0], *reshape_parts(calls[0]), True) if len(calls) == 1 else None


def _product(case: Case, call: Ref) -> int | None:
    sizes = [case.integer(size) for size in reshape_parts(call)[1]]
    return abs(count(tuple(sizes)) or 0) or None if sizes else None


def _only_reshape(case: Case) -> list[Ref]:
    """Without the graph, the message and the source may still leave just one candidate."""
    return (
        []
        if case.op and case.op.direct
        else [c for c in case.relevant_nodes(ast.Call) if c.last_identifier == "reshape" and c.function]
    )


def fitting_shapes(found: Reshaping) -> list[Shape]:
    """The shapes, near the one requested, that hold the values exactly. The nearest comes first."""
    wants, options = found.wants, []
    if None in wants or not found.values:
        return []
    values = found.values
    if -1 in wants:  # then the rows are known only if the tensor has them
        if wants[0] != -1 or len(found.has) < 2 or not found.has[0]:
            return []
        values //= found.has[0]
    fixed = {axis: size for axis, size in enumerate(wants) if size and size > 0}
    sides = [(a, a + 1) for a in fixed if fixed.get(a + 1, 0) > 1 and fixed[a] > 1][-2:]
    for axes in (*((axis,) for axis in fixed), *sides):
        rest = math.prod(size for axis, size in fixed.items() if axis not in axes)
        size = round((values / rest) ** (1 / len(axes)))
        old = fixed[axes[0]]
        if rest * size ** len(axes) != values or (old == 1 and size > 4):
            continue
        square = len(axes) == 2 and old == fixed[axes[1]]
        channels = len(axes) == 1 and len(wants) > 2 and axes[0] == len(wants) - 1 and max(old, size) <= 4
        makes_square = len(axes) == 1 and size > 1 and size in (wants[axes[0] - 1], *wants[axes[0] + 1 :][:1])
        known = size in found.has[1:] or (axes == (0,) and size == found.has[0])
        rank = 0 if known else 1 if channels else 2 if square or makes_square else 3 + len(axes) + (axes == (0,))
        options.append((rank, tuple(size if axis in axes else was for axis, was in enumerate(wants))))
    return list(dict.fromkeys(shape for _, shape in sorted(options, key=lambda option: option[0])))
