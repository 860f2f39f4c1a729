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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import building_calls
from tfnbhelper.rules.gradient_cuts import cut_at
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS, parameters
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref


def _outside_tape(gradient: Ref, target: Ref) -> Finding | None:
    found = definition(gradient.receiver) if gradient.receiver else None
    block = found.target.statement if found else None
    if not block or not isinstance(block.node, ast.With):
        return None
    steps = dict.fromkeys(r.statement for r in lineage(target) if r.unit is block.unit and r.function == block.function)
    siblings = block.parent.children("body")
    late = sorted(
        (s for s in steps if s in siblings and block.span[1] < s.span[0] < gradient.statement.span[0]),
        key=lambda s: s.span,
    )
    early = [s for s in siblings if s in steps and s.span[1] < block.span[0] and _runs_model(s, gradient)]
    if not late and not early:
        return None
    body = block.children("body")
    changes = [edit for statement in (*early, *late) for edit in edits.remove_statement(statement)]
    changes += edits.insert_after(body[-1], "\n".join(map(_dedented, late))) if late else []
    changes += edits.insert_before(body[0], "\n".join(map(_dedented, early))) if early else []
    cut = (late or early)[0]
    summary = say("{statement} runs outside the tape, so no gradient flows through it.", statement=cut)
    return Finding(summary, cut, fixes=[fix("Move it inside the tape", changes)])


def _dedented(statement: Ref) -> str:
    return textwrap.dedent(statement.indent + statement.text)


def _runs_model(statement: Ref, gradient: Ref) -> bool:
    owners = {ref.text for source in gradient.args[1:] for ref in lineage(source) if ref.name}
    return any((call.child("func") or call).text in owners for call in statement.calls())


def find(case: Case) -> Finding | None:
    if not case.match_message(
        r"No gradients provided for any variable|No gradient defined for operation ?'IteratorGetNext"
    ):
        return None
    if case.match_message("IteratorGetNext"):  # Keras 2 fails in predict itself
        return cut_at(case.calls("predict"), [])
    gradient = next(reversed(case.calls_behind("gradient")), None)
    target = gradient.arg(0, "target") if gradient else None
    if gradient and target:
        names = [r for r in lineage(target) if isinstance(r.node, (ast.Name, ast.Attribute))]
        models = [r.text for r in names if (v := case.value(r)) and v.kind in ("model", "layer", "variable")]
        found = _outside_tape(gradient, target) or cut_at(lineage(target), models)
    else:
        compiled = building_calls(case, "compile")
        loss = compiled[-1].arg(1, "loss") if compiled else None
        behind = lineage(loss) if loss else []
        functions = [r.function.node for r in behind if r.function and isinstance(r.function.node, FUNCTIONS)]
        found = cut_at(behind, [parameters(f)[-1].arg for f in functions if parameters(f)] + ["y_pred"])
    return found
