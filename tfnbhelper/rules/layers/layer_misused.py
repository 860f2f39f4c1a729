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

from tfnbhelper.library.calls import is_call, is_named
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import MERGES
from tfnbhelper.rules.finding import Finding, cure, fix
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_NO_LAYER = r"(Only instances of `keras.Layer` can be added|must be an instance of class Layer).{0,60}<class '"
_NO_TENSOR = (
    r"Only input tensors may be passed|Inputs to a layer should be tensors|must be KerasTensors"
    r"|must be the output of a TensorFlow `Layer`"
)


def find(case: Case) -> Finding | None:
    if case.match_message(_NO_LAYER):
        return _class_for_a_layer(case)
    return _layer_for_a_tensor(case) if case.match_message(_NO_TENSOR) else None


def _class_for_a_layer(case: Case) -> Finding | None:
    given = [ref for ref in case.candidates(ast.Name, ast.Attribute) if ref in (*ref.parent.items, *ref.parent.args)]
    bare = [ref for ref in given if ref.word[:1].isupper() and is_named(ref, "keras.layers.*")]
    if not bare:
        return None
    plan = cure(say("Add the brackets"), edits.wrap(bare, "", "()"))
    return Finding(
        say("{layer} is the class itself; a layer is made by calling it.", layer=bare[0]), bare[0], fixes=[plan]
    )


def _layer_for_a_tensor(case: Case) -> Finding | None:
    for use in case.candidates(ast.Name):
        made = resolve(use)
        has_its_tensors = is_call(made, *MERGES) and made.args
        is_uncalled = case.kind(use) == "layer" and not use.is_called
        if is_uncalled and is_call(made, "keras.layers.*") and not has_its_tensors:
            summary = say(
                "{layer} is never called on a tensor, so {name} is a layer and not its output.", layer=made, name=use
            )
            return Finding(summary, made, fixes=[_called_on_the_tensor_before(made)])
    return None


def _called_on_the_tensor_before(made: Ref) -> FixPlan | None:
    for statement in reversed(made.statement.parent.children("body")):
        names = [target for target in statement.targets if target.name]
        if names and statement.span < made.statement.span and calls_behind(statement.value, "Input"):
            changes = edits.wrap(made, "", f"({names[0].text})")
            return fix(say("Call it on {source}", source=names[0]), changes, does=Action.ADD_STEP)
    return None
