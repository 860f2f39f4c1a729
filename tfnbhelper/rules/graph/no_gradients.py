"""No gradient reaches the weights, because the path from them to the loss is cut.

A tape records only what happens inside its `with` block, and only TensorFlow's differentiable operations.
NumPy, `argmax`, rounding, comparisons and casts to integers all cut the path, and so does `model.predict`.

Advice: Compute the loss inside the tape, from the model's output, without NumPy, argmax or rounding.

Before:
    with tf.GradientTape() as tape:
        score = critic(generator(z))
    loss = -tf.reduce_mean(score)

After:
    with tf.GradientTape() as tape:
        score = critic(generator(z))
        loss = -tf.reduce_mean(score)
"""

from __future__ import annotations

import ast
import textwrap

from tfnbhelper._walks import first_of, last_of
from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import compile_call
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.rules.gradient_cuts import cut_at
from tfnbhelper.rules.graph_mode import tape_of
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import parameters_for
from tfnbhelper.source.refs import Ref


def _follows_from(step: Ref, weights: Ref) -> bool:
    models = {ref.text for ref in lineage(weights) if isinstance(ref.node, (ast.Name, ast.Attribute))}
    return any(call.func.text in models for call in calls_behind(step.expression))


def _outside_tape(gradient: Ref, behind: list[Ref]) -> Finding | None:
    """The steps to the loss that come after the tape's block, and those ahead of it that run the model."""
    tape = tape_of(gradient)
    sources = argument(gradient, "sources")
    if not tape or not sources or not (body := tape.statement.children("body")):
        return None
    models = {ref.name for ref in lineage(sources) if ref.name}
    used = {ref.statement for ref in behind}
    steps = [step for step in tape.statement.parent.children("body") if step in used]
    early = [s for s in steps if s.end < tape.start and any(call.func.name in models for call in s.walk(ast.Call))]
    late = [s for s in steps if body[-1].end < s.start and s.end < gradient.start]
    if not (outside := late + early):
        return None
    # Another step may only prepare a constant for that one.
    cut = first_of(step for step in outside if _follows_from(step, sources)) or outside[0]
    changes = []
    for step in outside:
        code = textwrap.dedent(step.indent + step.text)
        changes += edits.remove_statement(step)
        changes += edits.insert_after(body[-1], code) if step in late else edits.insert_before(body[0], code)
    summary = say("{statement} runs outside the tape, so no gradient flows through it.", statement=cut)
    return Finding(summary, cut, fixes=[cure(say("Move it inside the tape"), changes)])


def find(case: Case) -> Finding | None:
    if case.match_message("No gradient defined for operation ?'IteratorGetNext"):  # Keras 2 fails in predict itself
        return cut_at(case.calls("predict"), [])
    if case.match_message(r"None values not supported|convert a value \(None\)"):  # ahead of the optimizer
        gradient = last_of(case.calls_behind("gradient"))
        return _outside_tape(gradient, lineage(argument(gradient, "target"))) if gradient else None
    if not case.match_message("No gradients provided for any variable"):
        return None
    for gradient in reversed(case.calls_behind("gradient")):
        if target := argument(gradient, "target"):
            behind = lineage(target)
            names = [ref for ref in behind if isinstance(ref.node, (ast.Name, ast.Attribute))]
            models = [ref.text for ref in names if case.kind(ref) in ("model", "layer", "variable")]
            return _outside_tape(gradient, behind) or cut_at(behind, models)
    loss = argument(compile_call(case), "loss")
    behind = lineage(loss)
    predictions = [name for ref in behind if ref.function for name in parameters_for(ref.function)[-1:]]
    return cut_at(behind, [*predictions, "y_pred"])
