"""Fixes for a pasted traceback, of whose code only the quoted lines are known."""

from __future__ import annotations

import re

from tfnbhelper.model.diagnosis import Fix, Rewrite
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.edits import Conflict, apply
from tfnbhelper.source.refs import Ref


def _rewrite(site: Ref, plan: FixPlan) -> Rewrite | None:
    """A line that goes on beyond what is quoted was completed by us, and that ending must stay as it is."""
    unit, number = site.unit, site.statement.line
    start = unit.line_start(number)
    line = unit.lines[number - 1]
    own = [edit for edit in plan.edits if not re.fullmatch(r"import \w+ as \w+\n", edit.text)]  # they are not quoted
    if not own or not all(e.unit == unit.key and start <= e.start <= e.end <= start + len(line) for e in own):
        return None
    try:
        edited = apply(unit.text[: start + len(line)], own)
    except Conflict:
        return None
    return Rewrite(unit.cell, None, unit.file, line, edited[start:])


def edits_of_quoted_lines(case: Case, plans: list[FixPlan]) -> tuple[Fix, ...]:
    fixes: list[Fix] = []
    for plan in plans:
        if case.site and (rewrite := _rewrite(case.site, plan)):
            fix = Fix(
                len(fixes) + 1,
                plan.title,
                rewrite.after,
                plan.consequence,
                trial_note=say("nothing is run by explain"),
                rewrites=(rewrite,),
                testimony=plan.testimony,
            )
            fixes.append(fix)
    return tuple(fixes)
