"""Python iterates over a tensor while a graph is being traced.

A symbolic tensor has no values yet. AutoGraph can turn a plain `for` statement into a graph loop, but not a
comprehension, `enumerate`, `zip` or unpacking, and Keras 3 traces without AutoGraph. Use tensor operations,
or let the function run eagerly.

Advice: Loop over tf.range inside a tf.function, or use tf.unstack or tf.map_fn.

Before:
    @tf.function
    def doubled(values):
        return [2 * v for v in values]

After:
    @tf.function
    def doubled(values):
        return [2 * v for v in tf.unstack(values)]
"""

from __future__ import annotations

import ast

from tfnbhelper.library.calls import calls_in, is_call
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.rules.finding import Finding, Said, fix, when_said
from tfnbhelper.rules.graph_mode import is_symbolic, run_eagerly, without_values
from tfnbhelper.rules.several_inputs import as_several
from tfnbhelper.source import edits
from tfnbhelper.source.effects import COMPREHENSIONS
from tfnbhelper.source.origins import parameters_for
from tfnbhelper.source.refs import Ref

ONLY_IN_A_GRAPH = True


def _iterated(case: Case) -> list[Ref]:
    loops = [clause for loop in case.in_statement(*COMPREHENSIONS) for clause in loop.children("generators")]
    sources = [loop.child("iter") for loop in loops + case.in_statement(ast.For)]
    sources += [step.value for step in case.in_statement(ast.Assign) if step.targets[0].items]
    found = []
    for source in filter(None, sources):
        found += source.args if is_call(source, "enumerate", "zip") else [source]
    return [ref for ref in found if is_symbolic(case, ref)]


def _has_length(case: Case, ref: Ref) -> bool:
    shape = case.shape(ref) or (None,)
    return is_call(ref, "shape") or shape[0] is not None


def _as_passed(case: Case, subject: Ref) -> Ref | None:
    """The array that `fit` was given, if `subject` is the input of the model's `call`."""
    data = run_data(case, "x")
    function = subject.function
    is_input = function and parameters_for(function)[:1] == (subject.text,)
    return data.ref if data and is_input and not data.is_dataset else subject


@when_said(r"(?i)iterating over (a symbolic )?`tf.Tensor` is not allowed|only iterable when eager")
def find(case: Case, said: Said) -> Finding | None:
    outcome = say("Python cannot iterate over it.")
    tensors = _iterated(case)
    if not tensors:
        return without_values(case, None, outcome, run_eagerly(case))
    subject, changes = tensors[0], []
    if _has_length(case, subject) and not calls_in(subject.statement, ".numpy"):
        changes = edits.wrap(tensors, f"{case.tf}.unstack(", ")")
    unstack = fix(say("Unstack it first"), changes, does=Action.REPLACE_CALL)
    found = without_values(case, subject, outcome, unstack, run_eagerly(case))
    unpacked = sum(len(target.items) for target in subject.parent.targets)
    return as_several(case, _as_passed(case, subject), unpacked, found) if unpacked > 1 else found
