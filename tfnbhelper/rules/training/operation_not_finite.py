"""A logarithm, a root or a division in your own loss or layer meets a value at which it is not finite.

The logarithm of 0 is infinite, and so is the slope of a square root there. One such step turns the weights into NaN.

Advice: Keep its argument away from such values, with a small number such as 1e-7.

Before:
    loss = -tf.reduce_sum(y * tf.math.log(p))

After:
    loss = -tf.reduce_sum(y * tf.math.log(tf.maximum(p, 1e-7)))
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref

PRIORITY = 1
_MOST_TRIED = 4


def _guard(training: Training, ref: Ref) -> list[Edit]:
    tf, word = training.tf, ref.last_identifier
    if isinstance(ref.node, ast.BinOp) and (left := ref.child("left")) and (right := ref.child("right")):
        power = right.literal if isinstance(ref.node.op, ast.Pow) else None
        if isinstance(power, float) and power < 1:
            return edits.wrap(left, f"{tf}.maximum(", ", 1e-7)")
        divides = isinstance(ref.node.op, ast.Div) and training.kind(right) != "number" and right.literal is None
        return edits.wrap(right, "(", " + 1e-7)") if divides else []
    if not ref.args or not training.is_from(ref, "tensorflow", "keras"):
        return []
    if word in ("log", "sqrt", "rsqrt"):
        return edits.wrap(ref.args[0], f"{tf}.maximum(", ", 1e-7)")
    if word in ("acos", "asin", "atanh", "arccos"):
        return edits.wrap(ref.args[0], f"{tf}.clip_by_value(", ", -1 + 1e-6, 1 - 1e-6)")
    if word == "norm":
        return edits.wrap(ref.args[0], "(", ") + 1e-7")
    return edits.wrap(ref.args[0], f"{tf}.minimum(", ", 20.0)") if word == "exp" else []


def _named(operations: list[Ref]) -> str:
    names = dict.fromkeys(
        ref.label if "..." not in ref.label else ref.last_identifier or "A division" for ref in operations
    )
    return " or ".join(list(names)[:3])


def examine(training: Training) -> Iterator[Finding]:
    own = [r for r in training.behind if r.function or r.top is training.statement] if training.is_not_finite else []
    guards = {ref: guard for ref in own if (guard := _guard(training, ref))}
    by_statement: dict[Ref, list[Ref]] = {}
    for ref in guards:
        by_statement.setdefault(ref.statement, []).append(ref)
    for group in list(by_statement.values())[::-1][:_MOST_TRIED] + [list(guards)] * (len(by_statement) > 1):
        summary = say("{operation} meets a value at which it, or its slope, is not finite.", operation=_named(group))
        changes = [edit for ref in group for edit in guards[ref]]
        yield Finding(summary, group[0], fixes=[fix("Keep it away from such values", changes)], is_suspicion=True)
