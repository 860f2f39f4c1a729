"""Runs in a kernel: a program plainly, and then as the worker would replay and record its last cell."""

import ast
import builtins

import numpy as np
import tensorflow as tf

from tfnbhelper.cells.inventory import inventory_of
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import Value
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText
from tfnbhelper.trial.replay_plan import ReplayPlan
from tfnbhelper.trial.worker.recorder import ENTER, INVOCATION, SEE, Recorder
from tfnbhelper.trial.worker.session import register


def _run(statements, recorder=None):
    hooks = {SEE: recorder.see, ENTER: recorder.enter, INVOCATION: None} if recorder else {}
    vars(builtins).update(hooks)
    namespace = {"__name__": "__main__"}
    tf.keras.backend.clear_session()
    for statement in statements:
        filename = register(statement.unit)
        node = recorder.instrumented(statement.unit, statement.node, filename) if recorder else statement.node
        exec(compile(ast.fix_missing_locations(ast.Module([node], [])), filename, "exec"), namespace)
    return namespace


def _arrays(obj):
    value = Value.of(obj)
    if value.kind == "model":
        return obj.get_weights()
    return [as_array(obj)] if value.kind in ("array", "tensor", "table", "variable") else []


def _are_equal(first, second):
    if first.dtype != second.dtype or first.shape != second.shape:
        return False
    return (
        np.allclose(first, second, 1e-3, 1e-4, True)
        if first.dtype.kind == "f"
        else str(first) == str(second) and (first.dtype == object or (first == second).all())
    )


def _differing(names, first, second):
    return [name for name in names if not all(map(_are_equal, _arrays(first[name]), _arrays(second[name])))]


def differences(cells):
    """The variables whose values differ."""
    history = History([SourceText(text, index, index + 1) for index, text in enumerate(cells)])
    statements = [statement for unit in history.cells for statement in unit.statements if not statement.magic]
    plain = _run(statements)
    wanted = [s for s in statements if s.unit is history.cells[-1] or Dataflow(history).trains(s)]
    plan = ReplayPlan(history, wanted[-1], inventory_of(Survey(history, plain)), (), wanted)
    recorder = Recorder()
    with recorder.recording_of(history, converts=True):
        recorded = _run([step for step in plan.steps() if not step.magic], recorder)
    names = [name for name in recorded if history.binder(name) in plan.statements and _arrays(plain[name])]
    assert names, "nothing was compared"
    differing = _differing(names, plain, recorded)
    # Threads that draw from one generator give other values in each plain run too.
    unsteady = _differing(differing, plain, _run(statements)) if differing else []
    return [name for name in differing if name not in unsteady]
