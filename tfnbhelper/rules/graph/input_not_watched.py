"""A gradient is taken with respect to a tensor that the tape does not watch, so it is None.

A tape follows variables by itself. For the gradient with respect to an input, as in saliency maps and adversarial
examples, it must be told to watch that tensor first.

Advice: Call tape.watch on it before it is used.

Before:
    with tf.GradientTape() as tape:
        score = model(image)

After:
    with tf.GradientTape() as tape:
        tape.watch(image)
        score = model(image)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.effects import effects_of
from tfnbhelper.source.origins import definition


def find(case: Case) -> Finding | None:
    if not case.match_message(r"\(None\)|'NoneType'|None values not supported"):
        return None
    for gradient in reversed(case.calls_behind("gradient")):
        source, tape = gradient.arg(1, "sources"), gradient.receiver
        found, value = definition(tape) if tape else None, case.value(source)
        block = found.target.statement if found else None
        if (
            not source
            or not source.name
            or not tape
            or not block
            or not value
            or value.kind not in ("tensor", "symbolic")
        ):
            continue
        if (
            isinstance(block.node, ast.With)
            and not any(call.receiver and call.receiver.text == tape.text for call in block.calls("watch"))
            and source.name not in effects_of(block.node).binds
        ):
            summary = say(
                "{tape} does not watch {source}, which is no variable, so its gradient is None.",
                tape=tape,
                source=source,
            )
            watch = edits.insert_before(block.children("body")[0], f"{tape.text}.watch({source.text})")
            return Finding(summary, block, [tensor(source, value)], [fix(say("Watch {source}", source=source), watch)])
    return None
