"""A function that builds a model, or a layer's `call`, has no `return`.

A Python function without `return` gives None, so the error comes later, where its result is used.

Advice: End the function with a return of its result.

Before:
    def build():
        model = keras.Sequential([...])
After:
    def build():
        model = keras.Sequential([...])
        return model
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import building_calls, makes_model
from tfnbhelper.source import edits
from tfnbhelper.source.origins import callee, own_nodes, resolve
from tfnbhelper.source.refs import Ref


def _is_silent(function: Ref | None) -> bool:
    if not function or not isinstance(function.node, ast.FunctionDef):
        return False
    return not any(isinstance(node, (ast.Return, ast.Yield, ast.YieldFrom)) for node in own_nodes(function.node))


def _assigned(function: Ref) -> list[Ref]:
    return [
        target for statement in function.children("body") for target in statement.children("targets") if target.name
    ]


def _finding(function: Ref, result: Ref | None) -> Finding:
    summary = say("{name} has no return, so it gives None.", name=vars(function.node)["name"])
    changes = edits.insert_after(function.children("body")[-1], f"return {result.text}") if result else []
    return Finding(summary, function, fixes=[fix(say("Return {result}", result=result), changes)])


def _builder(case: Case) -> Finding | None:
    for use in case.candidates(ast.Name):
        function = callee(resolve(use)) if case.kind(use) in ("none", None) else None
        if function and _is_silent(function):
            models = {t.text: t for t in _assigned(function) if makes_model(t.parent.child("value"))}
            if models:
                return _finding(function, next(iter(models.values())) if len(models) == 1 else None)
    return None


def _traced(case: Case) -> Finding | None:
    calls = building_calls(case)
    owners = [owner for owner in map(callee, calls) if owner and isinstance(owner.node, ast.ClassDef)]
    functions = [m for owner in owners for m in owner.children("body") if getattr(m.node, "name", "") == "call"]
    functions += [
        resolve(loss) for call in calls if call.last_identifier == "compile" and (loss := call.arg(1, "loss"))
    ]
    # A model with its own train_step may leave call as a stub.
    working = [f for f in functions if _is_silent(f) and f.children("body")[-1].calls()]
    function = next(iter(working), None)
    last = function.children("body")[-1].children("targets") if function else []
    return _finding(function, last[0] if last and last[0].name else None) if function else None


def find(case: Case) -> Finding | None:
    if not case.match_message(r"'NoneType'|None values not supported|value \(None\)|: None \(of type"):
        return None
    return _traced(case) if case.run and case.run.stepped else _builder(case)
