"""Takes a Job from the kernel at the moment of the failure, while its variables are still as they were."""

from __future__ import annotations

import ast
import os
import re
import sys

from tfnbhelper.pipeline import Outcome
from tfnbhelper.rules.case import Case
from tfnbhelper.source.history import History
from tfnbhelper.source.units import Unit
from tfnbhelper.trial.job import Job, Limits, signature
from tfnbhelper.trial.replay_plan import ReplayPlan
from tfnbhelper.trial.samples import Sampler
from tfnbhelper.trial.vetting import unvetted


def pack(outcome: Outcome, limits: Limits) -> Job | None:
    case, diagnosis, state = outcome.case, outcome.diagnosis, outcome.state
    scans = bool(case.op and case.op.in_dataset and re.search("Reshape|Parse", case.op.node))
    if not case.failing or not (diagnosis.fixes or scans):
        return None
    cells = case.history.cells
    # Planned as if nothing could travel by value, which also covers what the fix of a further fault may need.
    rest = [s for s in case.failing.unit.statements if s.order > case.failing.order]
    fixes = [Unit(fix.code, len(cells)) for fix in diagnosis.fixes]
    plans = [
        ReplayPlan(History([*cells, unit]), case.failing, state.kind, ()).cover(unit.statements, case.history)
        for unit in fixes or [Unit("", len(cells))]
    ]
    names = {name for plan in plans for name in plan.names if name in case.namespace}
    values = {name: case.namespace[name] for name in sorted(names)}
    parcels = Sampler(values, *_sizes(case)).parcels()
    statements = {s for plan in plans for s in plan.statements} | {case.failing, *rest}
    statements |= {s for unit in fixes for s in unit.statements}
    words = names | {name for s in statements for name in s.effects.binds}
    return Job(
        diagnosis=diagnosis,
        recipes=tuple(outcome.recipes),
        cells=tuple((unit.text, unit.cell, unit.cell_id, unit.stopped_at) for unit in cells),
        failing=case.failing.order[:2],
        kinds={name: state.kind(name) for name in words},
        trained=state.trained,
        broken=state.broken,
        failed_models=state.failed_models,
        parcels=parcels,
        folder=os.getcwd(),
        path=tuple(entry for entry in sys.path if type(entry) is str),
        limits=limits,
        scans=scans,
        signature=signature(case.error, case.message),
        compares=outcome.compares,
        unvetted=unvetted(case.history, statements),
    )


def _sizes(case: Case) -> tuple[set[int], set[int]]:
    """The batch sizes in the code, and the sizes of its embeddings."""
    batches, fixed = set(), set()
    for call in case.everywhere(ast.Call):
        size = call.arg(0 if call.word in ("batch", "padded_batch") else None, "batch_size")
        default = 32 if call.word in ("fit", "evaluate", "predict") and not size else None
        batches.add(case.integer(size) or default or 1)
        if call.word == "Embedding" and (call.arg(None, "weights") or call.arg(None, "embeddings_initializer")):
            fixed.add(case.integer(call.arg(0, "input_dim")) or 0)
    return {size for size in batches if size > 1} or {32}, fixed
