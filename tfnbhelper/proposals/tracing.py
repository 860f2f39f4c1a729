"""For code that cannot run as a graph: what traced it, and how to let it run as plain Python."""

from __future__ import annotations

import ast

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.proposals.finding import fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import building_calls
from tfnbhelper.source import edits
from tfnbhelper.source.origins import aliases
from tfnbhelper.source.refs import Ref


def graph_decorator(function: Ref | None) -> Ref | None:
    decorators = function.children("decorator_list") if function else []
    return next((d for d in decorators if d.last_identifier == "function"), None)


def traced_functions(case: Case) -> list[Ref]:
    """The functions under `@tf.function` that the failure passed through, outermost first."""
    functions = dict.fromkeys(site.function for site in case.sites)
    return [function for function in functions if function and graph_decorator(function)]


def in_map(case: Case) -> bool:
    return any(f.in_framework and f.function in ("map", "filter") for f in case.evidence.frames)


def tracer(case: Case) -> str:
    """What made the user's code run as a graph, in their terms."""
    if functions := traced_functions(case):
        return "the tf.function " + str(vars(functions[-1].node)["name"])
    if in_map(case):
        return "Dataset.map"
    return f"the graph of {case.run.method}()" if case.run else "a graph"


def run_eagerly(case: Case) -> FixPlan | None:
    slower = "The code runs as plain Python, which is slower than a graph."
    if in_map(case):
        return None
    changes = []
    for function in traced_functions(case):
        if decorator := graph_decorator(function):
            line = decorator.location.line
            start, end = decorator.unit.line_start(line), decorator.unit.line_at(decorator.span[1]) + 1
            changes.append(Edit(decorator.unit.key, start, decorator.unit.line_start(end), ""))
    if case.run:
        compiles = building_calls(case, "compile")
        changes += edits.set_argument(compiles[-1], "run_eagerly", "True") if compiles else []
    for site in case.sites:
        for call in case.calls(site=site):
            for made in filter(_is_tf_function, aliases(call.child("func") or call)):
                changes += edits.replace(made, made.args[0].text)
    return fix("Run it eagerly", changes, slower)


def _is_tf_function(ref: Ref) -> bool:
    return ref.is_call and ref.last_identifier == "function" and bool(ref.args)


def graph_loop(ref: Ref | None) -> Ref | None:
    return ref if ref and isinstance(ref.node, (ast.For, ast.While)) else ref and ref.enclosing(ast.For, ast.While)
