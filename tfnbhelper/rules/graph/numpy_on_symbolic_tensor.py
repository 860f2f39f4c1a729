"""A NumPy function, or Python's `int` or `float`, is given a symbolic tensor.

NumPy needs values, which a tensor in a graph does not have, and no gradient would flow through it anyway. Use
TensorFlow's function of the same meaning.

Advice: Use TensorFlow's function in place of NumPy's, or wrap the code in tf.py_function.

Before:
    return tf.reduce_mean(np.abs(y_true - y_pred))

After:
    return tf.reduce_mean(tf.abs(y_true - y_pred))
"""

from __future__ import annotations

import ast

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.tracing import run_eagerly, tracer
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS
from tfnbhelper.source.origins import dotted_name, local_scope
from tfnbhelper.source.refs import Ref

_SAME_NAME = (
    *("abs", "argmax", "argmin", "cos", "exp", "expand_dims", "floor", "matmul", "maximum", "minimum", "ones_like"),
    *("reshape", "round", "sign", "sin", "sqrt", "square", "squeeze", "stack", "tanh", "transpose", "where"),
    "zeros_like",
)
_TWINS = {
    **{name: name for name in _SAME_NAME},
    **{name: f"math.{name}" for name in ("log", "log1p", "ceil", "cumsum", "multiply", "divide", "subtract", "add")},
    **{name: f"reduce_{name}" for name in ("mean", "sum", "max", "min", "prod", "any", "all")},
    "std": "math.reduce_std",
    "var": "math.reduce_variance",
    "power": "pow",
    "clip": "clip_by_value",
    "norm": "norm",
    "absolute": "abs",
    "average": "reduce_mean",
    "amax": "reduce_max",
    "concatenate": "concat",
    "dot": "matmul",
    "array": "convert_to_tensor",
    "asarray": "convert_to_tensor",
    "isnan": "math.is_nan",
}


def _in_tensorflow(case: Case, call: Ref) -> list[Edit]:
    func = call.child("func")
    if func and func.name in ("int", "float") and call.args:
        return edits.replace(func, f"{case.tf}.cast") + edits.wrap(call.args[0], "", f", {case.tf}.{func.name}32")
    if not func or call.last_identifier not in _TWINS or not case.is_from(call, "numpy", "math"):
        return []
    axis = (
        edits.set_argument(call, "axis", "0")
        if call.last_identifier == "concatenate" and not call.arg(1, "axis")
        else []
    )
    return edits.replace(func, f"{case.tf}.{_TWINS[call.last_identifier]}") + axis


def find(case: Case) -> Finding | None:
    if not case.match_message(
        r"Cannot convert a symbolic (tf\.)?Tensor|(must be a string|must be real number).{0,50}not '?(Symbolic)?Tensor"
    ):
        return None
    outside = [
        c
        for c in case.calls()
        if dotted_name(c).partition(".")[0] not in ("", "tensorflow", "keras") or c.last_identifier in ("int", "float")
    ]
    failing = next(iter(outside), None)
    summary = say(
        "{function} needs values, but inside {tracer} it gets a symbolic tensor.",
        function=(failing and failing.child("func")) or "NumPy",
        tracer=tracer(case),
    )
    function = failing.function if failing else None
    changes = []
    if failing and function and isinstance(function.node, FUNCTIONS) and _in_tensorflow(case, failing):
        for call in function.calls():
            names = [
                name
                for argument in call.args
                for name in argument.walk(ast.Name)
                if local_scope(name, name.text) and name.parent.last_identifier != "shape"
            ]
            if call == failing or (
                case.is_from(call, "numpy") and any((v := case.value(n)) is None or v.kind == "symbolic" for n in names)
            ):
                changes += _in_tensorflow(case, call)
    fixes = [fix("Use TensorFlow's functions", changes)]
    return Finding(
        summary,
        failing or case.site,
        involved(case)[:2],
        [*fixes, None if case.loss and not case.loss.is_metric else run_eagerly(case)],
    )
