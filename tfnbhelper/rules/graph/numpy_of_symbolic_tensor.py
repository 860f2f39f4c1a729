"""`.numpy()` is called on a tensor while a graph is being traced.

Inside `tf.function`, `Dataset.map`, and the losses, metrics and layers that `fit` runs, tensors are symbolic
and have no values to hand over. Keep to tensor operations, or run that code eagerly.

Advice: Leave out .numpy() and use TensorFlow's functions, or wrap the code in tf.py_function.

Before:
    @tf.function
    def mean_error(errors):
        return tf.reduce_mean(errors).numpy()

After:
    @tf.function
    def mean_error(errors):
        return tf.reduce_mean(errors)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.tracing import run_eagerly, tracer
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    if not case.match_message(
        r"'(Symbolic)?Tensor' object has no attribute 'numpy'|numpy\(\) is only available when eager"
    ):
        return None
    failing = case.call("numpy", site=case.site and case.site.statement)
    subject = failing.receiver if failing else None
    summary = say(
        "{subject} is symbolic inside {tracer}, so it has no value for .numpy().",
        subject=subject or "A tensor",
        tracer=tracer(case),
    )
    scope = failing and (failing.function or failing.statement)
    calls = [call for call in scope.calls("numpy") if call.receiver] if scope else []
    as_python = any(
        isinstance(c.parent.node, (ast.Attribute, ast.FormattedValue, ast.Dict, ast.DictComp))
        or c.parent.last_identifier in ("append", "print")
        or c.parent.child("slice") == c
        for c in calls
    )
    keep = fix("Keep it a tensor", [] if as_python else [edit for call in calls for edit in edits.remove_call(call)])
    return Finding(summary, failing or case.site, [tensor(subject, case.value(subject))], [keep, run_eagerly(case)])
