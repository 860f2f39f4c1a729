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

from tfnbhelper.library.calls import argument, is_call
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import building_calls, makes_model
from tfnbhelper.rules.finding import Finding, Said, when_said
from tfnbhelper.rules.statements import add_return
from tfnbhelper.source.origins import callee, own_nodes, resolve
from tfnbhelper.source.refs import Ref


def _silent_body(function: Ref) -> list[Ref]:
    """The statements of a `def` that neither returns nor yields."""
    gives = any(isinstance(node, (ast.Return, ast.Yield, ast.YieldFrom)) for node in own_nodes(function.node))
    return function.children("body") if isinstance(function.node, ast.FunctionDef) and not gives else []


def _finding(function: Ref, results: list[Ref]) -> Finding:
    summary = say("{name} has no return, so it gives None.", name=function.defined_name)
    return Finding(summary, function, fixes=[add_return(function, results)])


def _builder(case: Case) -> Finding | None:
    for use in case.candidates(ast.Name):
        if case.kind(use) in ("none", None) and (function := callee(resolve(use))):
            models = [name for step in _silent_body(function) for name in step.targets if makes_model(step.value)]
            if any(model.name for model in models):
                return _finding(function, models)
    return None


def _traced(case: Case) -> Finding | None:
    for call in building_calls(case):
        owner = callee(call)
        loss = argument(call, "loss")
        function = resolve(loss) if loss and is_call(call, "compile") else owner and owner.methods.get("call")
        # A model with its own train_step may leave call as a stub.
        if function and (body := _silent_body(function)) and any(body[-1].walk(ast.Call)):
            return _finding(function, body[-1].targets)
    return None


@when_said(r"'NoneType'|None values not supported|value \(None\)|: None \(of type")
def find(case: Case, said: Said) -> Finding | None:
    return _traced(case) if case.run and case.run.stepped else _builder(case)
