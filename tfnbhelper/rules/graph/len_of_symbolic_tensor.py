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

from tfnbhelper.library.calls import calls_in, first_argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, fix, when_said
from tfnbhelper.rules.graph_mode import without_values
from tfnbhelper.source import edits

ONLY_IN_A_GRAPH = True


@when_said(r"len is not well defined for (a )?symbolic")
def find(case: Case, said: Said) -> Finding:
    failing = case.call("len")
    changes = []
    if failing:
        for call in calls_in(failing.scope, "len"):
            given = first_argument(call)
            if given and (call == failing or case.kind(given) == "symbolic"):
                size = f"{case.tf}.shape({given.text})[0]"
                divides = call.parent.operator is ast.Div
                changes += edits.replace(call, f"{case.tf}.cast({size}, {case.tf}.float32)" if divides else size)
    plan = fix(say("Use tf.shape"), changes, does=Action.REPLACE_CALL)
    return without_values(case, first_argument(failing), say("len() cannot give its size."), plan)
