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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.tracing import run_eagerly, tracer
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.rules.several_inputs import as_several
from tfnbhelper.source import edits
from tfnbhelper.source.effects import COMPREHENSIONS
from tfnbhelper.source.refs import Ref


def find(case: Case) -> Finding | None:
    if not case.match_message(r"(?i)iterating over (a symbolic )?`tf.Tensor` is not allowed|only iterable when eager"):
        return None
    site = case.site
    loops = case.candidates(ast.Assign, *COMPREHENSIONS, site=site.statement) if site else []
    sources = [clause.child("iter") for loop in loops for clause in loop.children("generators")]
    sources += [loop.child("value") for loop in loops if any(t.items for t in loop.children("targets"))]
    sources += [site.statement.child("iter")] if site else []
    inner = [part for s in sources if s for part in (s.args if s.last_identifier in ("enumerate", "zip") else [s])]
    symbolic = [ref for ref in inner if (value := case.value(ref)) is None or value.kind == "symbolic"]
    subject = next(iter(symbolic), None)
    value = case.value(subject)
    summary = say(
        "{subject} is symbolic inside {tracer}, so Python cannot iterate over it.",
        subject=subject or "A tensor",
        tracer=tracer(case),
    )
    needs_values = bool(site and site.statement.calls("numpy"))
    known_length = subject and (
        subject.last_identifier == "shape" or (value and value.shape and value.shape[0] is not None)
    )
    unstack = (
        [e for ref in symbolic for e in edits.wrap(ref, f"{case.tf}.unstack(", ")")]
        if known_length and not needs_values
        else []
    )
    found = Finding(summary, site, [tensor(subject, value)], [fix("Unstack it first", unstack), run_eagerly(case)])
    return _several_were_meant(case, subject, found) if subject else found


def _several_were_meant(case: Case, subject: Ref, found: Finding) -> Finding:
    """`a, b = inputs`, where one tensor came."""
    count = sum(len(target.items) for target in subject.parent.children("targets"))
    function, data = subject.function, run_data(case, "x") if case.run else None
    is_models_input = function and [p.text for p in (function.child("args") or function).args[1:2]] == [subject.text]
    source = data.ref if data and is_models_input and not data.is_dataset else subject
    return as_several(case, source, count, found) if count > 1 else found
