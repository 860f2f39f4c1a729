"""A `tf.*` function is applied to a symbolic Keras tensor while a model is being built.

Keras 2 wrapped such calls in a layer by itself. In Keras 3 the tensors that come from `Input` go only into
layers and into the functions of `keras.ops`; anything else must be wrapped in a layer such as `Lambda`.

Advice: Use the function of keras.ops, or move the code into a layer's call.

Before:
    x = tf.reduce_mean(x, axis=1)

After:
    x = keras.ops.mean(x, axis=1)
"""

from __future__ import annotations

import ast
from dataclasses import replace

from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, tensors_at
from tfnbhelper.rules.old_code import old_code_finding


def find(case: Case) -> Finding | None:
    found = old_code_finding(case, "keras-tensor-in-tf-function")
    if not case.match_message(r"A KerasTensor cannot be used as input to a TensorFlow function"):
        return found
    given = [ref for ref in case.in_statement(ast.Name) if case.facts(ref).is_a("KerasTensor")]
    summary = say("A symbolic Keras tensor is given to a tf function, which cannot take it in Keras 3.")
    return replace(found or Finding(summary, case.site), tensors=tensors_at(case, *given[:2]))
