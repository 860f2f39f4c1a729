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
from dataclasses import replace

from tfnbhelper.evidence.graphs import traced_arguments
from tfnbhelper.evidence.values import Value
from tfnbhelper.library.calls import argument, name_of
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.rules.finding import Finding, cure, fix, tensor
from tfnbhelper.rules.graph_mode import graph_decorator
from tfnbhelper.source import edits
from tfnbhelper.source.origins import parameters_for, resolve
from tfnbhelper.source.refs import Ref

_TOO_MANY = 5


def check(survey: Survey) -> Iterator[Finding]:
    for name, traced in survey.named("tf.function"):
        function = resolve(name)
        if not isinstance(function.node, ast.FunctionDef):
            continue
        for parameter, *values in zip(parameters_for(function), *traced_arguments(traced), strict=False):
            if len({(value.shape, value.number, value.text) for value in values}) < _TOO_MANY:
                continue
            if values[0].is_tensor:
                yield _for_each_shape(function, parameter, values)
            else:
                yield _for_each_value(survey, name, parameter, values)


def _for_each_shape(function: Ref, parameter: str, values: list[Value]) -> Finding:
    summary = say(
        "{name} has been traced {count} times, once for each shape of {argument}.",
        name=function.defined_name,
        count=len(values),
        argument=parameter,
    )
    shown = [
        tensor(say("{name} in trace {number}", name=parameter, number=number), value)
        for number, value in enumerate(values[:3], 1)
    ]
    if not (decorator := graph_decorator(function)):
        return Finding(summary, function, shown)
    if decorator.is_call:
        changes = edits.set_argument(decorator, "reduce_retracing", "True")
    else:
        changes = edits.wrap(decorator, "", "(reduce_retracing=True)")
    return Finding(summary, decorator, shown, [cure(say("Let the sizes vary"), changes)])


def _for_each_value(survey: Survey, traced: Ref, parameter: str, values: list[Value]) -> Finding:
    function = resolve(traced)
    name = function.defined_name
    summary = say(
        "{name} has been traced {count} times, once for each Python value of {argument}.",
        name=name,
        count=len(values),
        argument=parameter,
    )
    given = [ref for call in survey.all_calls(name_of(traced)) if (ref := argument(call, parameter))]
    in_arithmetic = any(ref.name == parameter and isinstance(ref.parent.node, ast.BinOp) for ref in function.walk())
    end = f", {survey.tf}.float32)" if in_arithmetic and values[0].kind == "number" else ")"
    plan = fix(say("Pass it as a tensor"), edits.wrap(given, survey.tf + ".constant(", end), does=Action.CAST)
    return Finding(summary, next(iter(given), function), fixes=[plan and replace(plan, again=(name,))])
