"""`tf.constant` is given a tensor while a graph is being traced.

A constant needs its value at once, and a symbolic tensor has none. Eager code gets away with it, so the
error appears only under `tf.function` or `fit`. `tf.convert_to_tensor` takes tensors, and lists of them.

Advice: Use tf.convert_to_tensor or tf.stack in place of tf.constant.

Before:
    edges = tf.scatter_nd(tf.constant(pairs), weights, shape)

After:
    edges = tf.scatter_nd(tf.convert_to_tensor(pairs), weights, shape)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.tracing import tracer
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    said = case.match_message(r"Expected any non-tensor type|List of Tensors when single Tensor expected")
    calls = case.calls("constant")
    if not said and not (calls and case.match_message(r"Expected \w+, but got .{0,200}Tensor")):
        return None
    calls = [call for call in calls if call.args and call.args[0].literal is None]
    subject = calls[0].args[0] if calls else None
    summary = say(
        "tf.constant needs a concrete value, but {subject} is symbolic inside {tracer}.",
        subject=subject or "its argument",
        tracer=tracer(case),
    )
    changes = []
    for call in calls:
        if call.receiver and not call.arg(2, "shape"):
            casts = call.arg(1, "dtype") and not call.args[0].items
            changes += edits.rename(call, "cast" if casts else "convert_to_tensor")
    shown = [tensor(subject, case.value(subject))]
    return Finding(summary, calls[0] if calls else case.site, shown, [fix("Use the tensor as it is", changes)])
