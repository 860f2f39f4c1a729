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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import makes_model
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition, resolve

_RETURNS = {
    "fit": "a History",
    "compile": "None",
    "summary": "None",
    "add": "None",
    "build": "None",
    "load_weights": "None",
}


def find(case: Case) -> Finding | None:
    if not case.match_message(r"'\w+' object (has no attribute|is not callable)") or case.evidence.in_framework:
        return None
    for use in case.candidates(ast.Name, site=case.site):
        found = definition(use) if use in (use.parent.receiver, use.parent.child("func")) else None
        value = case.value(use)
        if (
            not found
            or not found.value
            or not value
            or not case.match_message(rf"'{re.escape(value.type_name)}' object")
        ):
            continue
        made, earlier = resolve(use), definition(found.target, use.name)
        if made.last_identifier in _RETURNS and made.receiver and makes_model(made.receiver):
            summary = say(
                "{name} holds what {method}() returned, {result}, and not the model.",
                name=use,
                method=made.last_identifier,
                result=_RETURNS[made.last_identifier],
            )
            target = next(iter(made.parent.children("targets")), None)
            if not target:
                held = edits.insert_before(use.at(use.top.node), f"{use.text} = {use.text}.model")
                return Finding(
                    summary,
                    made,
                    fixes=[
                        fix(
                            "Take the model from its History",
                            held * (made.last_identifier == "fit" and not use.function),
                        )
                    ],
                )
            keep = f"{target.text} = {made.receiver.text}\n" * (made.receiver.text != target.text)
            call = target.text + made.unit.text[made.receiver.span[1] : made.span[1]]
            return Finding(
                summary,
                target,
                fixes=[
                    fix(
                        "Keep the model",
                        edits.replace_statement(made, keep + "history = " * (made.last_identifier == "fit") + call),
                    )
                ],
            )
        if (
            earlier
            and isinstance(earlier.target.node, ast.alias)
            and re.search("keras|tensorflow", earlier.target.statement.text)
        ):
            summary = say("{name} was imported from Keras, but a later line gave that name to another value.", name=use)
            again = edits.insert_before(use.at(use.top.node), earlier.target.statement.text)
            cost = say("The variable {name} is replaced; give it another name.", name=use)
            return Finding(summary, found.target, fixes=[fix("Import it again", again, cost)])
    return None
