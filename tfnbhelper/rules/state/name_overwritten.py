"""A name that stood for a model, or for a Keras class, now holds something else.

`compile` and `summary` return None and `fit` returns a History, so assigning their result to the model's name
loses the model. A variable called `Input` or `layers` hides the import in the same way.

Advice: Give the second value a name of its own, and make the first again.

Before:
    model = model.fit(x, y)
    model.predict(x)

After:
    history = model.fit(x, y)
    model.predict(x)
"""

from __future__ import annotations

import ast
import re

from tfnbhelper.library.calls import is_call
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import makes_model
from tfnbhelper.rules.finding import Finding, Said, cure, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition, resolve
from tfnbhelper.source.refs import Ref


def _result_for_model(use: Ref) -> Finding | None:
    made = resolve(use)
    if not is_call(made, ".fit", ".compile", ".summary", ".add", ".build", ".load_weights") or not makes_model(
        made.owner
    ):
        return None
    is_history = is_call(made, ".fit")
    summary = say(
        "{name} holds what {method}() returned, {result}, and not the model.",
        name=use,
        method=made.word,
        result=say("a History") if is_history else "None",
    )
    for target in made.parent.targets:
        code = target.text + made.text.removeprefix(made.owner.text)
        if is_history:
            code = f"history = {code}"
        if made.owner.text != target.text:
            code = f"{target.text} = {made.owner.text}\n{code}"
        plan = cure(say("Keep the model"), edits.replace_statement(made, code))
        return Finding(summary, target, fixes=[plan])
    changes = (
        edits.insert_before(use.scope, f"{use.text} = {use.text}.model") if is_history and not use.function else []
    )
    return Finding(summary, made, fixes=[cure(say("Take the model from its History"), changes)])


def _hidden_import(use: Ref) -> Finding | None:
    found = definition(use)
    earlier = definition(found.target, use.name) if found and found.value else None
    if not found or not earlier or not isinstance(earlier.target.node, ast.alias):
        return None
    if not re.search("keras|tensorflow", earlier.target.statement.text):
        return None
    summary = say("{name} was imported from Keras, but a later line gave that name to another value.", name=use)
    return Finding(summary, found.target)


@when_said(r"(\w+)' object (has no attribute|is not callable)")
def find(case: Case, said: Said) -> Finding | None:
    if case.in_framework:
        return None
    for use in case.candidates(ast.Name):
        value = case.value(use) if use in (use.parent.receiver, use.parent.func) else None
        if value and value.type_name == said[1] and (found := _result_for_model(use) or _hidden_import(use)):
            return found
    return None
