"""Computes a value again whose inputs were made anew after it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.proposals.candidate import LIKELY, Candidate, offer
from tfnbhelper.proposals.mismatch import Mismatch
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.refs import ref_of
from tfnbhelper.source.units import Statement

_MOST_STATEMENTS = 4


def _renewed_input(case: Case, statement: Statement) -> tuple[str, Statement] | None:
    """An input that a later cell has bound again, without the help of its old value or of this statement."""
    for name in sorted(statement.effects.reads - statement.effects.binds):
        binder = case.history.binder(name)
        is_later = binder and binder.order[0] > statement.order[0] and isinstance(binder.node, ast.Assign)
        if binder and is_later and name not in binder.effects.reads:
            if statement not in Dataflow(case.history).slice([binder]):
                return name, binder
    return None


def compute_again(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    for side, _ in mismatch.pairings if case.top and case.failing else ():
        assert case.top and case.failing
        tops = {step.ref.top for step in side.steps if not step.ref.function and not step.ref.unit.file}
        earlier = sorted((top for top in tops if top.order < case.failing.order), key=lambda top: top.order)
        for index, statement in enumerate(earlier):
            due = earlier[index:]
            is_plain = all(
                isinstance(top.node, ast.Assign) and not top.effects.binds & top.effects.reads for top in due
            )
            if is_plain and len(due) <= _MOST_STATEMENTS and (renewed := _renewed_input(case, statement)):
                names, (name, binder) = sorted(statement.effects.binds), renewed
                place = binder.unit.location(binder.line)
                because = say("It was computed before {place} made {name} anew.", place=place, name=name)
                changes = edits.insert_before(case.top, "\n".join(top.code for top in due))
                origin = ref_of(case.history, statement)
                yield from offer(LIKELY + 0.08, say("Compute {names} again", names=names), changes, origin, because)
