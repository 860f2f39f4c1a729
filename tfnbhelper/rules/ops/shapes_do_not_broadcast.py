"""An element-wise operation got two shapes that do not broadcast.

Shapes are lined up from their last axis, and each pair of sizes must be equal or contain a 1. A value per
row needs an axis of size one at its end. If the error comes only at the end of an epoch, look for a fixed
batch size that meets the short last batch; otherwise look for a wrong argument, above all where a tensor
of the right shape is computed and never used.

Advice: Give the operands the same shape, or add an axis of size 1 where one is to be repeated.

Before:
    shares = counts / totals  # (64, 10) and (64,)

After:
    shares = counts / totals[:, None]
"""

from __future__ import annotations

import re

from tfnbhelper.model.diagnosis import Edit, Location
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import broadcasts, compare, fits, reordering
from tfnbhelper.proposals.changes import Change, add_axes, template, transpose
from tfnbhelper.proposals.finding import Finding, choice, fix, tensor
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators.operands import encode_labels, pair_all_rows
from tfnbhelper.proposals.operators.siblings import use_other_split
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.proposals.wrong_argument import wrong_argument
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.operands import Operand, op_name, operands_of, operation_site
from tfnbhelper.source import edits

PRIORITY = -1


def _may_pick(case: Case, ids: Operand, table: Operand) -> bool:
    """Whether a factor may be meant to pick a column of each row, as actions do from Q-values."""
    value = case.value(ids.ref)
    numbers = value.statistics if value and (value.dtype or "").startswith(("int", "uint")) else None
    in_range = numbers and (numbers.low or 0) >= 0 and (numbers.high or 0) < (table.shape[-1] or 0)
    return op_name(case) == "mul" and fits(ids.shape, table.shape[:-1]) and bool(in_range)


def _picking_or_scaling(case: Case, ids: Operand, table: Operand, scaling: FixPlan | None) -> list[FixPlan | None]:
    changes = edits.wrap(ids.ref, f"{case.tf}.one_hot(", f", {table.shape[-1]})") if ids.ref else []
    meaning = say("Each row of {table} keeps only the column that {ids} names.", table=table.label, ids=ids.label)
    picking = choice(say("One-hot encode {ids}", ids=ids.label), changes, meaning)
    site = operation_site(case)
    return [picking, scaling] if site and site.parent.last_identifier.endswith("sum") else [scaling, picking]


def _repairs(case: Case, a: Operand, b: Operand) -> list[FixPlan | None]:
    short, long = sorted((a, b), key=lambda operand: len(operand.shape))

    def changed(operand: Operand, change: Change) -> list[Edit]:
        return edits.fill(operand.ref, template(case, change, operand.value)) if operand.ref else []

    rank, spare = len(long.shape), len(long.shape) - len(short.shape)
    if spare:
        starts = [i for i in range(spare) if fits(short.shape, long.shape[i : i + len(short.shape)])]
        axes = tuple(range(len(short.shape), rank - starts[0])) if starts else ()
        title = say("Line {short} up with the matching axis of {long}", short=short.label, long=long.label)
        lined_up = changed(short, add_axes(axes, max(axes) + 1)) if axes else []
        if lined_up and _may_pick(case, short, long):
            return _picking_or_scaling(case, short, long, choice(title, lined_up, "Each row is scaled by its number."))
        return [fix(title, lined_up)]
    if rank == 2 and fits(a.shape, b.shape[::-1]):
        return [fix(say("Transpose {b}", b=b.label), changed(b, transpose((1, 0))))]
    if order := reordering(b.shape, a.shape):
        return [fix(say("Reorder the axes of {b}", b=b.label), changed(b, transpose(order)))]
    mismatch = mismatch_of(case)
    return [*first_guess(case, mismatch, pair_all_rows).fixes] if mismatch else []


def find(case: Case) -> Finding | None:
    if not case.op or not case.match_message(
        r"Incompatible shapes|Dimensions must be equal|required broadcastable shapes"
    ):
        return None
    if slip := wrong_argument(case):
        return slip
    pair = operands_of(case)[-2:] if op_name(case) == "select" else operands_of(case)
    if op_name(case) in ("matmul", "einsum", "concat", "conv2d", "pack"):
        return None
    if len(pair) < 2 and case.match_message("broadcastable shapes"):
        sources = re.findall(
            r"^\s*\S+ \(defined at (?:.*[\\/])?(.+?):(\d+)\)", case.message.partition("Input Source")[2], re.M
        )
        sentence = (
            "{op} got two shapes that do not broadcast: likely a wrong argument, or a fixed batch size meeting a "
            "short last batch."
        )
        if sources:
            sentence += " Its operands are made at {sources}."
        lines = sorted(f"{file}:{line}" for file, line in sources)
        place = case.match_message(r"node \S+ \(defined at (.+?):(\d+)\)")
        origin = Location(None, place[1], int(place[2]), "") if place else case.site
        return Finding(say(sentence, op=case.op.type, sources=lines), origin)
    if not case.is_live and case.match_message(r"(?:node|name:) (?:\w+/)*(?:loss|metrics)\w*/"):
        return None  # a row of the table says that these are output and targets
    if len(pair) != 2 or broadcasts(pair[0].shape, pair[1].shape) or (case.op.frames and not case.op.direct):
        return None
    a, b = pair
    summary = say(
        "{a} is {a_shape} and {b} is {b_shape}, and these shapes do not broadcast.",
        a=a,
        b=b,
        a_shape=a.shape,
        b_shape=b.shape,
    )
    mismatch = mismatch_of(case)
    if mismatch and (guess := first_guess(case, mismatch, encode_labels, use_other_split, summary=summary)).fixes:
        return guess
    gaps = tuple(range(abs(len(a.shape) - len(b.shape))))
    shown = compare(tensor(a.label, a.value), tensor(b.label, b.value), "shapes are lined up from the right", gaps)
    return Finding(summary, operation_site(case), shown, _repairs(case, a, b))
