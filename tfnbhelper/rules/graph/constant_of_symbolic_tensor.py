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

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, fix
from tfnbhelper.rules.graph_mode import without_values
from tfnbhelper.source import edits

ONLY_IN_A_GRAPH = True


def find(case: Case) -> Finding | None:
    said = case.match_message(r"Expected any non-tensor type|List of Tensors when single Tensor expected")
    if not said and not (case.match_message(r"Expected \w+, but got .{0,200}Tensor") and case.call("constant")):
        return None
    outcome = say("tf.constant needs a concrete value.")
    for call in case.calls("constant"):
        given = argument(call, "value")
        if given and given.literal is None:
            twin = "cast" if argument(call, "dtype") and not given.items else "convert_to_tensor"
            changes = [] if argument(call, "shape") else edits.replace(call.func, f"{case.tf}.{twin}")
            plan = fix(say("Use the tensor as it is"), changes, does=Action.REPLACE_CALL)
            return without_values(case, given, outcome, plan)
    return without_values(case, None, outcome)
