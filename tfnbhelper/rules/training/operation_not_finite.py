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

from tfnbhelper.library.calls import is_call, is_of_framework
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.operands import parts
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, fix
from tfnbhelper.rules.training._model import number_at, suspicion
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref

_MOST_TRIED = 4
_GUARDS = {
    ("log", "sqrt", "rsqrt"): "{tf}.maximum({}, 1e-7)",
    ("acos", "asin", "atanh", "arccos"): "{tf}.clip_by_value({}, -1 + 1e-6, 1 - 1e-6)",
    ("norm",): "({}) + 1e-7",
    ("exp",): "{tf}.minimum({}, 20.0)",
}


def _guard(training: Training, ref: Ref) -> list[Edit]:
    if ref.operator is ast.Div:
        _, divisor = parts(ref)
        return [] if number_at(training, divisor) else edits.wrap(divisor, "(", " + 1e-7)")
    for names, guard in _GUARDS.items():
        if is_call(ref, *names) and ref.args and is_of_framework(ref):
            return edits.fill(ref.args[0], guard.replace("{tf}", training.tf))
    return []


def examine(training: Training) -> Iterator[Finding]:
    if not training.is_not_finite:
        return
    by_statement: dict[Ref, list[Ref]] = {}
    for ref in training.behind:
        if (ref.function or ref.top is training.statement) and _guard(training, ref):
            by_statement.setdefault(ref.statement, []).append(ref)
    for group in list(by_statement.values())[::-1][:_MOST_TRIED]:
        named = group[0].label
        for other in group[1:3]:
            named = say("{first} or {second}", first=named, second=other)
        changes = [edit for ref in group for edit in _guard(training, ref)]
        summary = say("{operation} meets a value at which it, or its slope, is not finite.", operation=named)
        yield suspicion(summary, group[0], fix(say("Keep it away from such values"), changes, does=Action.ADD_STEP))
