"""A variable, or a layer with weights, is created each time that traced code runs.

A graph's variables are made once. One that is created inside a `tf.function`, or in a layer's `call`, would be
new on every call and could learn nothing. Create it outside the function, or in `__init__`.

Advice: Make the variable or the layer once, in __init__ or outside the function.

Before:
    def call(self, x):
        return Dense(8)(x)

After:
    def __init__(self):
        super().__init__()
        self.dense = Dense(8)

    def call(self, x):
        return self.dense(x)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.tracing import tracer
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.variables import LATE_VARIABLES, created_inside
from tfnbhelper.source import edits
from tfnbhelper.source.origins import dotted_name, local_scope
from tfnbhelper.source.refs import Ref


def _moved_out(made: Ref) -> list[Edit]:
    function, owner = made.function, made.enclosing(ast.ClassDef)
    if not function or any(r.name != "self" and local_scope(r, r.text) for r in made.walk(ast.Name)):
        return []
    targets = made.parent.children("targets")
    if not owner:
        name = targets[0].text if targets else made.last_identifier.lower()
        inside = edits.remove_statement(made) if targets else edits.replace(made, name)
        rebound = sum(r.name == name and r.is_store for r in function.walk(ast.Name)) > 1
        return [] if rebound else edits.insert_before(function, f"{name} = {made.text}") + inside
    setup = next((m for m in owner.children("body") if getattr(m.node, "name", "") == "__init__"), None)
    if not setup:
        return []
    name = f"self.{made.last_identifier.lower()}_{made.location.line - owner.location.line}"
    return edits.insert_after(setup.children("body")[-1], f"{name} = {made.text}") + edits.replace(made, name)


def find(case: Case) -> Finding | None:
    made = created_inside(case) if case.match_message(LATE_VARIABLES + r"|cannot add new elements of state") else None
    if not made:
        return None
    summary = say(
        "{made} creates new variables every time {tracer} runs; it must be made once, outside.",
        made=made,
        tracer=tracer(case),
    )
    others = [c for c in made.scope.calls() if ".layers." in dotted_name(c) and c.last_identifier[:1].isupper()]
    changes = [edit for call in dict.fromkeys([made, *others]) for edit in _moved_out(call)]
    cost = "The variable now keeps its value from one call to the next." if made.last_identifier == "Variable" else None
    return Finding(summary, made, fixes=[fix("Create it once", changes, cost)])
