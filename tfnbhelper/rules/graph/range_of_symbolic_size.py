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
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.tracing import graph_decorator, run_eagerly, tracer
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    if not case.match_message(r"'(Symbolic)?Tensor' object cannot be interpreted as an integer"):
        return None
    call = case.call("range")
    summary = say(
        "{size} is symbolic inside {tracer}, so Python cannot count with it.",
        size=call.args[-1] if call and call.args else "A size",
        tracer=tracer(case),
    )
    function = call.function if call else None
    changes = []
    if call and function and isinstance(call.parent.node, ast.For) and isinstance(function.node, ast.FunctionDef):
        changes = edits.rename(call, f"{case.tf}.range") + (
            [] if graph_decorator(function) else edits.insert_before(function, f"@{case.tf}.function")
        )
    return Finding(summary, call or case.site, fixes=[fix("Make it a graph loop", changes), run_eagerly(case)])
