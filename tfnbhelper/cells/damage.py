"""What a failure left broken in the kernel."""

from __future__ import annotations

import ast
from dataclasses import replace

from tfnbhelper.cells.inventory import SavedInventory, inventory_of
from tfnbhelper.cells.state import KernelState
from tfnbhelper.evidence.holdings import Held, holdings
from tfnbhelper.evidence.models import Layer, Model
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.acts import acts_of, came_before
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.effects import COMPREHENSIONS, TRAINING
from tfnbhelper.source.reach import reach
from tfnbhelper.source.units import Statement


def kernel_state(case: Case) -> KernelState:
    assert case.failing
    acts = acts_of(reach(case.history, case.failing)) if not case.evidence.reload_of else ()
    begun = tuple(dict.fromkeys(act for act, ref in acts if came_before(ref, case.sites)))
    if not case.is_live:
        return KernelState(SavedInventory(case.history), begun=begun)
    names, flow = inventory_of(case), Dataflow(case.history)
    rest = [s for s in case.failing.unit.statements if s.order >= case.failing.order]
    used = {name for s in flow.slice(rest) for name in flow.reads(s, late=True) if name in case.namespace}
    tracing = any(f.in_framework and "func_graph" in f.module for f in case.evidence.frames)
    stepped = case.run.model if case.run and case.run.stepped else None
    passed = [*(call.layer for call in case.evidence.layer_calls), stepped]
    direct = {name for s in rest for name in flow.reads(s, late=True)}
    broken, involved, failed, never_stepped = set(), set(), set(), set()
    for name in used:
        only_optimizers = names.kind(name) == "optimizer" or {held.kind for held in names.held(name)} == {"optimizer"}
        unused_optimizer = only_optimizers and not names.holds_work(name)
        if tracing and (names.kind(name) == "tf.function" or unused_optimizer):
            broken.add(name)
        for held in names.held(name) if names.kind(name) == "model" or name in direct else ():
            if held.kind != "model" or Layer(held.live) not in passed:
                continue
            involved.add(name)
            if held.path != name and any(case.namespace[other] is held.live for other in used):
                continue  # it is mended under its own name
            if not names.holds_work(name) and not names.declares_input(name, Model(held.live)):
                broken.add(name)  # it took its shape from the data that failed, or is half built
            if Layer(held.live) == stepped and case.run and case.run.method != "predict":
                failed.add(name)
                never_stepped |= set() if held.steps else {name}
    return KernelState(
        names,
        frozenset(broken),
        frozenset(involved),
        frozenset(failed),
        frozenset(never_stepped),
        _failed_after_training(case, case.failing, flow),
        silent=not case.error,
        begun=begun,
    )


def _is_all_that_trains(case: Case, failing: Statement) -> bool:
    """Whether the failure is in the first call of the statement's only `fit`."""
    steps = [call for call in reach(case.history, failing).calls if call.last_identifier in TRAINING]
    return steps == [case.run_call] and not any(
        site.enclosing(ast.For, ast.While, *COMPREHENSIONS) for site in case.sites
    )


def _failed_after_training(case: Case, failing: Statement, flow: Dataflow) -> bool:
    """Whether the failing statement had taken steps of its own."""
    if not case.error or not flow.trains(failing):
        return False
    if case.run and _is_all_that_trains(case, failing) and Held("", "", case.run.model.live).has_moved is False:
        return False
    before = flow.reads(failing, late=True) - failing.effects.binds
    old = {id(held.live): (name, held) for name in before for held in inventory_of(case).held(name)}
    scopes = [frame.locals for frame in case.frames if frame.function != "<module>"]
    scopes.append({name: case.namespace.get(name) for name in failing.effects.binds})
    made = [held for scope in scopes for name, obj in scope.items() for held in holdings(name, obj)]
    if any(id(held.live) not in old and held.steps for held in made):
        return True
    stepped = {name for name, held in old.values() if held.steps}
    earlier = [s for name in stepped for s in flow.users(name) if s < failing and s.started]
    in_one_fit = case.run and case.run.method == "fit" and not case.run.validating
    looping = any(site.enclosing(ast.For, ast.While) for site in case.sites)
    return bool(stepped) and not (any(map(flow.trains, earlier)) and in_one_fit and not looping)


def with_cache_cleared(case: Case, plan: FixPlan) -> FixPlan:
    if not case.run or not (cache := case.run.model.stale_cache):
        return plan
    model = case.run.model.live
    name = next((name for name, obj in case.namespace.items() if obj is model and not name.startswith("_")), None)
    line = name and f"{name}.{cache} = None  # Keras 2 kept the validation data of the fit that failed"
    if line and line in plan.prelude:
        return plan
    return replace(plan, prelude="\n".join(filter(None, [plan.prelude, line])))
