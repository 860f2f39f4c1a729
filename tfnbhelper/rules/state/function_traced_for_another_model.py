"""A `tf.function` that was traced for one model is called with a new model or optimizer.

A `tf.function` may create variables only while it is first traced. A new optimizer creates its own at its
first step, and an unbuilt model at its first call. Each pair needs a `tf.function` of its own.

Advice: Make a new tf.function for each model and optimizer.

Before:
    for lr in rates:
        optimizer = keras.optimizers.Adam(lr)
        train_step(model, optimizer, x, y)

After:
    for lr in rates:
        optimizer = keras.optimizers.Adam(lr)
        train_step = tf.function(train_step.python_function)
        train_step(model, optimizer, x, y)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.tracing import graph_decorator, traced_functions
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.variables import LATE_VARIABLES, created_inside
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition


def find(case: Case) -> Finding | None:
    functions = traced_functions(case)
    if not case.match_message(LATE_VARIABLES) or not functions or created_inside(case):
        return None
    name = vars(functions[0].node)["name"]
    summary = say(
        "{name} was already traced, so it may not create the variables of a new model or optimizer.", name=name
    )
    origin = graph_decorator(functions[0])
    call = next((c for site in case.sites for c in case.calls(f"own:{name}", site=site) if not c.receiver), None)
    given = [
        found.target
        for arg in (call.args if call else [])
        if (found := definition(arg)) and (v := case.value(arg)) and v.kind in ("model", "optimizer")
    ]
    inside = [
        target for target in given if call and call.scope.contains(target) and not isinstance(target.node, ast.arg)
    ]
    if not call or not inside:
        return Finding(summary, origin, fixes=[FixPlan(say("Define {name} anew", name=name), again=(name,))])
    fresh = f"own_{name}" if call.function else name
    changes = edits.insert_after(
        max(inside, key=lambda ref: ref.span), f"{fresh} = {case.tf}.function({name}.python_function)"
    )
    changes += edits.rename(call, fresh) if call.function else []
    return Finding(summary, origin, fixes=[fix("Trace it anew for each model", changes)])
