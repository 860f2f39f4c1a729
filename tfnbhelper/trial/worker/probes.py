"""Lets the checks see what goes into the operations that a fix writes, and what comes out. Its moves say which."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from tfnbhelper.library.calls import is_call, operand
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.moves import Action
from tfnbhelper.source.edits import in_order, landed
from tfnbhelper.source.history import History
from tfnbhelper.source.refs import Ref, ref_of
from tfnbhelper.source.units import Statement
from tfnbhelper.trial.worker.meaning_checks import MeaningChecks

PROBES = "_tfnbhelper_probes"  # on a node: the numbers of those that are to see its value
_MAY_ADD_AN_AXIS = {Action.ADD_AXIS, Action.RESHAPE, Action.OTHER}
_probes: list[Callable[[Any], None]] = []


def probe(numbers: tuple[int, ...], value: Any) -> Any:
    for number in numbers:
        _probes[number](value)
    return value


def attach_probes(
    checks: MeaningChecks,
    plan: FixPlan,
    past: History,
    history: History,
    statements: Mapping[Statement, Statement | None],
) -> None:
    """Each statement that is to run comes with its twin in the edited history, if it has one."""
    _probes.clear()
    typed = "\n".join(unit.text for unit in past.cells)
    for statement, twin in statements.items():
        if statement.is_scaffolding or statement.unit.file:
            continue
        actions = _actions(plan, twin or statement)
        for ref in ref_of(history, statement).walk(ast.BinOp, ast.Subscript, ast.Call):
            if ref.text in typed:
                continue  # the user's own, which an edit only carries along
            if is_call(ref, "reshape") and (reshaped := operand(ref)):
                _attach(checks.saw_reshape, ref, reshaped)
            elif isinstance(ref.node, ast.BinOp) and actions & _MAY_ADD_AN_AXIS:
                _attach(checks.saw_operation, ref, *filter(None, (ref.child("left"), ref.child("right"))))
            elif isinstance(ref.node, ast.Subscript) and not ref.is_store and Action.DISCARD not in actions:
                whole = ref.child("value")
                if whole and whole.text in typed:  # what the fix itself has made holds no information of the user's
                    _attach(checks.saw_slice, ref, whole)


def _actions(plan: FixPlan, statement: Statement) -> set[Action]:
    """Of the moves that are made in a statement. Where no move names it, any of them may be."""
    edits = in_order([edit for edit in plan.edits if edit.unit == statement.unit.key])
    spans = zip(edits, landed(edits), strict=True)
    here = {edit for edit, span in spans if span.start <= statement.end and statement.start <= span.end}
    moves = [move for move in plan.moves if here.intersection(move.edits)] or plan.moves
    return {move.action for move in moves} or {Action.OTHER}


def _attach(check: Callable[..., None], operation: Ref, *operands: Ref) -> None:
    seen: dict[int, object] = {}
    for place, ref in enumerate(operands):
        _mark(ref, partial(seen.__setitem__, place))
    _mark(operation, lambda result: check(result, *seen.values()))


def _mark(ref: Ref, see: Callable[[Any], None]) -> None:
    vars(ref.node).setdefault(PROBES, []).append(len(_probes))
    _probes.append(see)
