"""Python's `range` is given a symbolic tensor.

A Python loop is unrolled while the graph is traced, so its length must be known then. A loop over a size that is
known only at run time needs `tf.range` under `@tf.function`, or better, an operation on the whole batch.

Advice: Use tf.range inside a tf.function, or work on the whole batch at once.

Before:
    def loss(y_true, y_pred):
        for i in range(tf.shape(y_true)[0]):
            ...

After:
    @tf.function
    def loss(y_true, y_pred):
        for i in tf.range(tf.shape(y_true)[0]):
            ...
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, when_said
from tfnbhelper.rules.graph_mode import run_eagerly, with_autograph, without_values

ONLY_IN_A_GRAPH = True


@when_said(r"'(Symbolic)?Tensor' object cannot be interpreted as an integer")
def find(case: Case, said: Said) -> Finding:
    outcome = say("Python cannot count with it.")
    call = case.call("range")
    if not call or not call.args:
        return without_values(case, None, outcome, run_eagerly(case))
    converted = with_autograph(case) if isinstance(call.parent.node, ast.For) else None
    return without_values(case, call.args[-1], outcome, converted, run_eagerly(case))
