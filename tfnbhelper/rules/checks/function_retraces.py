"""A `tf.function` is traced again and again.

Each new Python number, and each new shape, makes a new graph, which is far slower than running one. Pass numbers as
tensors, and let sizes vary with `reduce_retracing=True`.

Advice: Pass tensors of one shape in place of Python's numbers, or give an input_signature.

Before:
    for step in range(100):
        train(x, step)

After:
    for step in range(100):
        train(x, tf.constant(step))
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.evidence.graphs import traced_arguments
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.tracing import graph_decorator
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.source import edits
from tfnbhelper.source.effects import parameters
from tfnbhelper.source.origins import resolve

_TOO_MANY = 5


def check(survey: Survey) -> Iterator[Finding]:
    for name, value in survey.named("tf.function"):
        traces, function = traced_arguments(value), resolve(name)
        if len(traces) < _TOO_MANY or not isinstance(function.node, ast.FunctionDef):
            continue
        names = [parameter.arg for parameter in parameters(function.node)]
        seen = {n: [trace[i] for trace in traces if i < len(trace)] for i, n in enumerate(names)}
        variety = {
            n: len({v.shape if v.is_tensor else (v.number, v.text) for v in values}) for n, values in seen.items()
        }
        culprit = max(variety, key=lambda n: variety[n], default=None)
        if not culprit or variety[culprit] < _TOO_MANY:
            continue
        calls, decorator = survey.all_calls(name.text), graph_decorator(function)
        arguments = [ref for call in calls if (ref := call.arg(names.index(culprit), culprit))]
        if seen[culprit][0].is_tensor:
            summary = say(
                "{name} has been traced {count} times, once for each shape of {argument}.",
                name=name,
                count=len(traces),
                argument=culprit,
            )
            changes = (
                []
                if not decorator
                else edits.set_argument(decorator, "reduce_retracing", "True")
                if decorator.is_call
                else edits.wrap(decorator, "", "(reduce_retracing=True)")
            )
            yield Finding(
                summary,
                decorator or function,
                [tensor(f"{culprit} in trace {i}", v) for i, v in enumerate(seen[culprit][:3], 1)],
                [fix("Let the sizes vary", changes)],
            )
        else:
            summary = say(
                "{name} has been traced {count} times, once for each Python value of {argument}.",
                name=name,
                count=len(traces),
                argument=culprit,
            )
            in_arithmetic = any(
                r.name == culprit and isinstance(r.parent.node, ast.BinOp) for r in function.walk(ast.Name)
            )
            dtype = f", {survey.tf}.float32" if in_arithmetic and seen[culprit][0].kind == "number" else ""
            changes = [edit for ref in arguments for edit in edits.wrap(ref, f"{survey.tf}.constant(", f"{dtype})")]
            yield Finding(
                summary,
                next(iter(arguments), function),
                fixes=[FixPlan("Pass it as a tensor", tuple(changes), again=(name.text,)) if changes else None],
            )
