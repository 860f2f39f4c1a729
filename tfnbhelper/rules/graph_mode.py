"""For code that cannot run as a graph: what traced it, and how to let it run as plain Python."""

from __future__ import annotations

import ast

from tfnbhelper._walks import first_of, present
from tfnbhelper.library.calls import is_call, is_named
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import Message, say, sentences
from tfnbhelper.model.moves import Action, Effect, Move
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import building_calls
from tfnbhelper.rules.finding import Finding, fix, tensors_at
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref


def graph_decorator(function: Ref) -> Ref | None:
    return first_of(ref for ref in function.children("decorator_list") if is_named(ref, "function"))


def graph_decorators(case: Case) -> list[Ref]:
    """Each `@tf.function` that the failure passed through, outermost first."""
    return present(dict.fromkeys(graph_decorator(site.scope) for site in case.sites))


def in_map(case: Case) -> bool:
    return any(f.in_framework and f.function in ("map", "filter") for f in case.evidence.frames)


def tracer(case: Case) -> str:
    """What made the user's code run as a graph, in their terms."""
    if decorators := graph_decorators(case):
        return say("the tf.function {name}", name=decorators[-1].parent.defined_name)
    if in_map(case):
        return "Dataset.map"
    return say("the graph of {method}()", method=case.run.method) if case.run else say("a graph")


def is_symbolic(case: Case, ref: Ref | None) -> bool:
    """In traced code, a value that cannot be looked up is taken for a tensor."""
    return case.kind(ref) in ("symbolic", None)


def without_values(case: Case, subject: Ref | None, outcome: Message, *fixes: FixPlan | None) -> Finding:
    """For Python code that needs the values of `subject`."""
    reason = say("{subject} is symbolic inside {tracer}.", subject=subject or say("A tensor"), tracer=tracer(case))
    return Finding(sentences(reason, outcome), subject or case.site, tensors_at(case, subject), fixes)


def run_eagerly(case: Case) -> FixPlan | None:
    if in_map(case):
        return None
    changes = []
    for decorator in graph_decorators(case):
        unit = decorator.unit
        start = unit.line_start(decorator.line)
        end = unit.line_start(unit.line_at(decorator.end) + 1)
        changes += edits.between(decorator, start, end, "")
    if case.run and (compiles := building_calls(case, "compile")):
        changes += edits.set_argument(compiles[-1], "run_eagerly", "True")
    slower = say("The code runs as plain Python, which is slower than a graph.")
    move = Move(Action.RUN_OTHERWISE, tuple(changes), Effect(ends_tracing=True))
    return FixPlan(say("Run it eagerly"), move.edits, slower, moves=(move,)) if changes else None


def with_autograph(case: Case) -> FixPlan | None:
    """Keras 3 traces without AutoGraph, which a `tf.function` brings back."""
    function = case.site and case.site.function
    if not function or not function.defined_name or graph_decorator(function):
        return None
    changes = edits.insert_before(function, f"@{case.tf}.function")
    return fix(say("Let AutoGraph convert the function"), changes, does=Action.RUN_OTHERWISE)


def graph_loop(ref: Ref) -> Ref | None:
    return first_of(ref.outwards(ast.For, ast.While))


def tape_of(gradient: Ref) -> Ref | None:
    """The call that made the tape which is asked for a gradient."""
    found = definition(gradient.owner)
    return found.value if found and is_call(found.value, "GradientTape") else None
