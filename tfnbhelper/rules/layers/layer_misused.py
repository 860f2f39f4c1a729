"""A layer's class, an uncalled layer or a tensor stands where another of the three is needed.

`Flatten` is a class, `Flatten()` a layer, and `Flatten()(x)` a tensor. A Sequential takes layers. In a
functional model, each layer must be called on the tensor before it.

Advice: Make the layer with brackets, and then call it on a tensor: x = Flatten()(x).

Before:
    x = Flatten()
    x = Dense(10)(x)

After:
    x = Flatten()(x)
    x = Dense(10)(x)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import dotted_name, resolve


def find(case: Case) -> Finding | None:
    if case.match_message(
        r"(Only instances of `keras.Layer` can be added|must be an instance of class Layer).{0,60}<class '"
    ):
        bare = [
            r
            for r in case.candidates(ast.Name, ast.Attribute)
            if (r.parent.items or r in r.parent.args)
            and r.last_identifier[:1].isupper()
            and ".layers." in dotted_name(r)
        ]
        if bare:
            summary = say("{layer} is the class itself; a layer is made by calling it.", layer=bare[0])
            return Finding(
                summary,
                bare[0],
                fixes=[fix("Add the brackets", [e for ref in bare for e in edits.wrap(ref, "", "()")])],
            )
    if not case.match_message(
        r"Only input tensors may be passed|Inputs to a layer should be tensors|must be KerasTensors"
        r"|must be the output of a TensorFlow `Layer`"
    ):
        return None
    for use in case.candidates(ast.Name):
        value, made = case.value(use), resolve(use)
        if (
            value
            and value.kind == "layer"
            and use.parent.child("func") != use
            and made.is_call
            and ".layers." in dotted_name(made)
        ):
            earlier = [
                r
                for s in made.statement.parent.children("body")
                for r in s.children("targets")
                if r.span < made.statement.span
            ]
            source = next(
                (r for r in reversed(earlier) if r.name and calls_behind(r.parent.child("value"), "Input")), None
            )
            summary = say(
                "{layer} is never called on a tensor, so {name} is a layer and not its output.", layer=made, name=use
            )
            return Finding(
                summary,
                made,
                fixes=[
                    fix(
                        say("Call it on {source}", source=source),
                        edits.wrap(made, "", f"({source.text})") if source else [],
                    )
                ],
            )
    return None
