"""Runs code that has not run in the kernel: a cell in the kernel's state, or a report's program by itself."""

from __future__ import annotations

import ast
import os
import re
import tempfile
from dataclasses import replace

from tfnbhelper import pipeline
from tfnbhelper.cells.costs import listed
from tfnbhelper.evidence.messages import gist, message_of
from tfnbhelper.model.diagnosis import UNKNOWN, Diagnosis
from tfnbhelper.source.units import Statement
from tfnbhelper.trial.job import Result
from tfnbhelper.trial.replay_plan import ReplayPlan
from tfnbhelper.trial.worker.bounds import BOUNDS
from tfnbhelper.trial.worker.file_effects import file_effects
from tfnbhelper.trial.worker.replaying import Replayer, in_brief, signature_of

_STEPS = 300  # so that a small dataset runs to its end, where the short batch is


def _first_failure(replayer: Replayer, statements: list[Statement]) -> tuple[Statement, BaseException] | None:
    for statement in statements:
        BOUNDS.begin(_STEPS)
        error = replayer.run(statement, replayer.past)
        replayer.was_cut_short |= BOUNDS.cut_short
        if error:
            statement.unit.stopped_at = statement.start
            return statement, error
    return None


def _diagnosis(replayer: Replayer, statement: Statement, error: BaseException) -> Diagnosis | None:
    """What its fixes would cost is known only in the kernel, so the best one is given as advice."""
    outcome = pipeline.judge(replayer.case(error, replayer.past, statement))
    if not outcome:
        return None
    return replace(outcome.diagnosis, fixes=(), aside="", advice=outcome.diagnosis.to_json()["advice"])


def _unseen(replayer: Replayer, plan: ReplayPlan) -> str:
    """Why a cell that ran to its end may still do more in the kernel."""
    if blocked := replayer.guards.overlay.blocked:
        return f"{blocked}, which the worker blocks"
    if replayer.job.unvetted:
        return f"it uses {replayer.job.unvetted}, which the worker cannot see into"
    if replayer.was_cut_short or replayer.cut:
        return "its loops, its training or its data were cut short"
    statements = (*plan.statements, *replayer.failing.unit.statements)
    branches = any(isinstance(node, (ast.If, ast.While)) for s in statements for node in ast.walk(s.node))
    if branches and any(map(replayer.job.state.names.holds_work, plan.names)):
        return "it may take another branch with your trained weights"
    return ""


def rehearse(replayer: Replayer) -> Result:
    job, cell = replayer.job, replayer.failing.unit
    plan = ReplayPlan(replayer.past, replayer.failing, job.state.names, job.parcels, traced=True)
    plan.including(cell.statements).statements -= set(cell.statements)
    if stopped := replayer.replay(plan, replayer.past):
        reason = f"the code before it could not be replayed ({in_brief(stopped[1])})"
        return Result("untried", replayer.obstacle(stopped[1]) or reason)
    overlay = replayer.guards.overlay
    overlay.observe()
    stopped = _first_failure(replayer, cell.statements)
    files = tuple(f"{verb} {listed(objects)}" for verb, objects in file_effects(overlay.changes, job.folder).items())
    kept, rows = max(replayer.cut.values(), key=lambda pair: pair[1], default=(0, 0))
    if not stopped:
        note = f"on {kept:,} of {rows:,} rows" if rows else ""
        return Result("passed", note, files=files, unseen=_unseen(replayer, plan))
    statement, error = stopped
    sizes = {str(size) for pair in replayer.cut.values() for size in pair}
    if sizes & set(re.findall(r"\d+", gist(message_of(error)))) and len(set(replayer.cut.values())) == 1:
        return Result("untried", "it needs the whole of the data", files=files)
    if obstacle := replayer.obstacle(error):
        return Result("untried", obstacle, files=files)
    found = _diagnosis(replayer, statement, error)
    return Result(
        "withdrawn",
        f"line {statement.line} with {in_brief(error)}",
        files=files,
        rediagnosed=(found, []) if found else None,
    )


def run_alone(replayer: Replayer) -> Result:
    """Passed, if the program fails as the kernel did."""
    os.chdir(folder := tempfile.mkdtemp())
    with replayer.session.importing_from(folder):
        stopped = _first_failure(replayer, replayer.failing.unit.statements)
    if not stopped:
        return Result("withdrawn", "it runs without an error")
    statement, error = stopped
    first, found = replayer.job.diagnosis, _diagnosis(replayer, statement, error)
    is_same_kind = found and found.kind == first.kind != UNKNOWN and found.error_type == first.error_type
    if statement is statement.unit.statements[-1] and (is_same_kind or signature_of(error) == replayer.job.signature):
        return Result("passed", "")
    obstacle = replayer.obstacle(error)
    return Result("untried", obstacle) if obstacle else Result("withdrawn", f"it stops with {in_brief(error)}")
