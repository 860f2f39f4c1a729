"""Takes a Job from the kernel at the moment of the failure, while its variables are still as they were."""

from __future__ import annotations

import ast
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace

from tfnbhelper.cells.inventory import inventory_of
from tfnbhelper.cells.state import KernelState
from tfnbhelper.evidence.models import Model
from tfnbhelper.evidence.system import uses_gpu
from tfnbhelper.evidence.training import Curve
from tfnbhelper.model.diagnosis import Diagnosis
from tfnbhelper.pipeline import Outcome
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import failing_model, is_trained
from tfnbhelper.provenance.training import Training
from tfnbhelper.source.files import is_library
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText, Statement
from tfnbhelper.trial.confinement.vetting import system_confines, unvetted
from tfnbhelper.trial.job import Job, Limits, signature
from tfnbhelper.trial.replay_plan import ReplayPlan
from tfnbhelper.trial.samples import Sampler

_MOST_BYSTANDERS = 40


def pack(outcome: Outcome, limits: Limits, uses: Sequence[Statement] = ()) -> Job | None:
    """`uses` are earlier statements that the worker is to run as well."""
    case, diagnosis, state = outcome.case, outcome.diagnosis, outcome.state
    if not case.failing or not (diagnosis.fixes or outcome.wanted_from_worker or outcome.searches):
        return None
    cells = case.history.cells
    # Planned as if nothing could travel by value, which also covers what the fix of a further fault may need.
    rest = [s for s in case.failing.unit.statements if s.order > case.failing.order]
    fixes = [SourceText(fix.code, len(cells)) for fix in diagnosis.fixes]
    plans = [
        ReplayPlan(History([*cells, unit]), case.failing, state.names, (), traced=True).cover(
            unit.statements, case.history
        )
        for unit in fixes or [SourceText("", len(cells))]
    ]
    training = case if isinstance(case, Training) and outcome.wanted_from_worker == "training" else None
    if training:
        watched = [training.statement, *training.later]
        plans.append(ReplayPlan(case.history, watched[-1], state.names, ()).including(watched))
    if outcome.wanted_from_worker == "rehearsal":
        plans.append(ReplayPlan(case.history, case.failing, state.names, (), traced=True).including(rest))
    if outcome.wanted_from_worker == "flow":
        plan = ReplayPlan(case.history, case.failing, state.names, (), traced=True)
        plans.append(plan.including([*uses, case.failing]))
    names = {name for plan in plans for name in plan.names if name in case.namespace}
    names |= _small_data(case) if outcome.searches else set()
    values = {name: case.namespace[name] for name in sorted(names)}
    parcels = Sampler(values, *_sizes(case), to_learn_from=bool(training)).parcels()
    statements = {s for plan in plans for s in plan.statements} | {case.failing, *rest}
    statements |= {s for unit in fixes for s in unit.statements}
    words = names | {name for s in statements for name in s.effects.binds}
    users = {s for name in words if state.names.kind(name) != "module" for s in case.history.statements_naming(name)}
    words |= {name for s in users for name in s.effects.binds | s.effects.reads}
    for unit in (unit for unit in cells if "import *" in unit.text):
        for statement in unit.statements:
            case.history.binds(statement)  # notes what it imported
    return Job(
        diagnosis=diagnosis,
        recipes=tuple(outcome.recipes),
        cells=tuple(unit.unparsed() for unit in cells),
        starred=case.history.starred,
        failing=case.failing.order[:2],
        state=replace(state, names=state.names.snapshot(words)),
        parcels=parcels,
        folder=os.getcwd(),
        path=tuple(entry for entry in sys.path if type(entry) is str),
        limits=limits,
        wanted=outcome.wanted_from_worker,
        signature=signature(case.error, case.message),
        compares=outcome.compares,
        unvetted=unvetted(case.history, statements),
        may_run_anything=limits.landlock and system_confines(),
        searches=outcome.searches,
        needs_graph=outcome.needs_graph,
        has_learned=is_trained(case, failing_model(case)),
        has_gpu=uses_gpu(),
        xla=_took_xla_by_itself(case, names),
        curve=training.curve if training else Curve(),
        later=tuple(statement.order[:2] for statement in (training.later if training else uses)),
    )


def pack_program(program: str, diagnosis: Diagnosis, limits: Limits) -> Job:
    """A program that is to run with nothing of the kernel's."""
    unit = SourceText(program, 0)
    return Job(
        diagnosis=diagnosis,
        recipes=(),
        cells=(unit.unparsed(),),
        starred={},
        failing=(0, 0),
        state=KernelState(),
        parcels={},
        folder=tempfile.gettempdir(),
        path=tuple(entry for entry in sys.path if type(entry) is str and is_library(os.path.join(entry, "x"))),
        limits=limits,
        wanted="alone",
        signature=signature(diagnosis.error_type, diagnosis.error_message),
        unvetted=unvetted(History([unit]), set(unit.statements)),
        may_run_anything=limits.landlock and system_confines(),
        needs_graph=True,
        has_gpu=uses_gpu(),
    )


def _small_data(case: Case) -> set[str]:
    """Other splits need the same fix, and one of the others may be the variable that was meant."""
    found = [
        name for name, value in case.variables.items() if value.is_tensor and value.kind not in ("symbolic", "variable")
    ]
    return {name for name in found[-_MOST_BYSTANDERS:] if case.history.binder(name)}


def _took_xla_by_itself(case: Case, names: set[str]) -> bool:
    """Where the code asks for XLA, the replay asks too."""
    models = [Model(held.live) for name in names for held in inventory_of(case).held(name) if held.kind == "model"]
    asked = any("jit_compile" in unit.text for unit in case.history.cells)
    return not asked and any(model.setting("jit_compile") is True for model in models)


def _sizes(case: Case) -> tuple[set[int], set[int]]:
    """The batch sizes in the code, and the sizes of its embeddings."""
    batches, fixed = set(), set()
    for call in case.relevant_nodes(ast.Call):
        size = call.arg(0 if call.last_identifier in ("batch", "padded_batch") else None, "batch_size")
        default = 32 if call.last_identifier in ("fit", "evaluate", "predict") and not size else None
        batches.add(case.integer(size) or default or 1)
        if call.last_identifier == "Embedding" and (
            call.arg(None, "weights") or call.arg(None, "embeddings_initializer")
        ):
            fixed.add(case.integer(call.arg(0, "input_dim")) or 0)
    return {size for size in batches if size > 1} or {32}, fixed
