"""Python's `len()` is asked for the size of a symbolic tensor.

While a graph is traced, the first size of a tensor may not be known. AutoGraph rewrites `len()` inside
`tf.function`, but not in the layers, losses and metrics that Keras 3 traces. `tf.shape(x)[0]` works
everywhere.

Advice: Use tf.shape(x)[0] in place of len(x).

Before:
    weights = tf.ones(len(indices))

After:
    weights = tf.ones(tf.shape(indices)[0])
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.tracing import tracer
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    if not case.match_message(r"len is not well defined for (a )?symbolic"):
        return None
    failing = case.call("len")
    subject = failing.arg(0) if failing else None
    summary = say(
        "{subject} is symbolic inside {tracer}, so len() cannot give its size.",
        subject=subject or "A tensor",
        tracer=tracer(case),
    )
    changes = []
    for call in (failing.function or failing).calls("len") if failing else []:
        value = case.value(call.arg(0))
        if call.args and (call == failing or (value and value.kind == "symbolic")):
            size = f"{case.tf}.shape({call.args[0].text})[0]"
            divides = isinstance(getattr(call.parent.node, "op", None), ast.Div)
            changes += edits.replace(call, f"{case.tf}.cast({size}, {case.tf}.float32)" if divides else size)
    return Finding(
        summary, failing or case.site, [tensor(subject, case.value(subject))], [fix("Use tf.shape", changes)]
    )
