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

from tfnbhelper._walks import first_of
from tfnbhelper.library.calls import calls_among, calls_in, is_call
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, fix, when_said
from tfnbhelper.rules.graph_mode import run_eagerly, without_values
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref

ONLY_IN_A_GRAPH = True


def _goes_to_python(call: Ref) -> bool:
    user = call.parent
    is_held = isinstance(user.node, (ast.Attribute, ast.FormattedValue, ast.Dict, ast.DictComp))
    return is_held or is_call(user, "append", "print") or user.child("slice") == call


@when_said(r"'(Symbolic)?Tensor' object has no attribute 'numpy'|numpy\(\) is only available when eager")
def find(case: Case, said: Said) -> Finding | None:
    failing = first_of(calls_among(case.in_statement(ast.Call), ".numpy"))
    if not failing:
        return None
    calls = calls_in(failing.scope, ".numpy")
    changes = [] if any(map(_goes_to_python, calls)) else edits.remove_call(calls)
    keep = fix(say("Keep it a tensor"), changes, does=Action.REPLACE_CALL)
    return without_values(case, failing.owner, say("It has no value for .numpy()."), keep, run_eagerly(case))
