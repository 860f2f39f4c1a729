"""A line of a hand-written loop stands at the wrong depth.

Gradients that are applied after the loop over batches are only those of the last batch. A model that is made inside
the loop starts anew in each pass.

Advice: Apply the gradients in each pass, and make the model before the loop.

Before:
    for x, y in batches:
        gradients = compute(x, y)
    optimizer.apply_gradients(zip(gradients, weights))

After:
    for x, y in batches:
        gradients = compute(x, y)
        optimizer.apply_gradients(zip(gradients, weights))
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import definition

_LOOPS = (ast.For, ast.While)


def _applied_late(training: Training) -> Iterator[Finding]:
    for call in (call for call in training.later_calls if call.last_identifier in ("apply_gradients", "apply")):
        statement = call.statement
        block = statement.parent.children("body")
        before = block[block.index(statement) - 1] if statement in block[1:] else None
        inside = [step for step in lineage(call) if before and before.contains(step)]
        if before and isinstance(before.node, _LOOPS) and inside and not any(before.walk(ast.AugAssign)):
            moved = edits.insert_after(before.children("body")[-1], statement.text) + edits.remove_statement(call)
            summary = say("{call} stands after the loop, so only the last batch is learned from.", call=call)
            yield Finding(summary, call, fixes=[fix("Move it into the loop", moved)], is_suspicion=True)


def _made_in_each_pass(training: Training) -> Iterator[Finding]:
    names = [call.child("func") for call in training.model_calls] or [training.step.receiver]
    for found in (definition(name) for name in names if name):
        loop = found.target.enclosing(*_LOOPS) if found else None
        target = loop.child("target") if loop else None
        if found and loop and target and "epoch" in target.text.lower() and "\n" not in found.target.statement.text:
            statement = found.target.statement
            moved = edits.insert_before(loop, statement.text) + edits.remove_statement(statement)
            summary = say("{name} is made anew in each epoch, and so forgets what it has learned.", name=found.target)
            yield Finding(summary, statement, fixes=[fix("Make it once, before the loop", moved)], is_suspicion=True)


def examine(training: Training) -> Iterator[Finding]:
    if training.is_loop:
        yield from _applied_late(training)
        yield from _made_in_each_pass(training)
