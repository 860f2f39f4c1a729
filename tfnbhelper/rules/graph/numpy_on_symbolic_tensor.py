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

from tfnbhelper.library.calls import calls_in, is_call, package_of, short_name
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, fix, when_said
from tfnbhelper.rules.graph_mode import is_symbolic, run_eagerly, tracer
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits
from tfnbhelper.source.origins import local_scope
from tfnbhelper.source.refs import Ref
from tfnbhelper.witnesses.tracing import python_draws

ONLY_IN_A_GRAPH = True
_SAME_NAME = (
    *("abs", "argmax", "argmin", "cos", "exp", "expand_dims", "floor", "matmul", "maximum", "minimum", "norm"),
    *("ones_like", "reshape", "round", "sign", "sin", "sqrt", "square", "squeeze", "stack", "tanh", "transpose"),
    *("where", "zeros_like"),
)
_DRAWS = {"uniform": {"low": "minval", "high": "maxval"}, "normal": {"loc": "mean", "scale": "stddev"}}
_TWINS = {
    **{name: name for name in _SAME_NAME},
    **{name: f"math.{name}" for name in ("log", "log1p", "ceil", "cumsum", "multiply", "divide", "subtract", "add")},
    **{name: f"reduce_{name}" for name in ("mean", "sum", "max", "min", "prod", "any", "all")},
    "std": "math.reduce_std",
    "var": "math.reduce_variance",
    "power": "pow",
    "clip": "clip_by_value",
    "absolute": "abs",
    "dot": "matmul",
    "array": "convert_to_tensor",
    "asarray": "convert_to_tensor",
    "isnan": "math.is_nan",
}


def _in_tensorflow(case: Case, call: Ref) -> list[Edit]:
    twin = _TWINS.get(short_name(call)) if package_of(call) in ("numpy", "math") else None
    return edits.replace(call.func, f"{case.tf}.{twin}") if twin else []


def _drawn_in_graph(case: Case, draw: Ref) -> list[Edit]:
    """NumPy would draw once, while the graph is made."""
    names = _DRAWS.get(short_name(draw)) if package_of(draw) == "numpy" else None
    if not names:
        return []
    given = {name: ref.text for name, ref in draw.bound([*names, "size"]).items()}
    size = given.pop("size", "[]")
    settings = "".join(f", {names[name]}={text}" for name, text in given.items() if name in names)
    return edits.replace(draw, f"{case.tf}.random.{short_name(draw)}({size}{settings})")


def _gets_tensor(case: Case, call: Ref) -> bool:
    names = [name for given in call.args for name in given.walk(ast.Name) if name.parent.word != "shape"]
    return any(local_scope(name, name.text) and is_symbolic(case, name) for name in names)


@when_said(
    r"Cannot convert a symbolic (tf\.)?Tensor|(must be a string|must be real number).{0,50}not '?(Symbolic)?Tensor"
)
def find(case: Case, said: Said) -> Finding:
    outside = [
        c for c in case.calls() if package_of(c) not in ("", "tensorflow", "keras") or is_call(c, "int", "float")
    ]
    outside.sort(key=lambda call: not _gets_tensor(case, call))
    summary = say(
        "{function} needs values, but inside {tracer} it gets a symbolic tensor.",
        function=outside[0].func if outside else "NumPy",
        tracer=tracer(case),
    )
    failing = next(iter(outside), case.site)
    changes = _in_tensorflow(case, failing) if failing and failing.function else []
    if failing and changes:
        others = [call for call in calls_in(failing.scope, "numpy.*") if call != failing and _gets_tensor(case, call)]
        changes += [edit for call in others for edit in _in_tensorflow(case, call)]
        changes += [edit for draw in python_draws(failing.scope) for edit in _drawn_in_graph(case, draw)]
    fixes = [fix(say("Use TensorFlow's functions"), changes, does=Action.REPLACE_CALL)]
    if not case.loss or case.loss.is_metric:  # NumPy would cut a loss's gradient
        fixes.append(run_eagerly(case))
    return Finding(summary, failing, involved(case)[:2], fixes)
