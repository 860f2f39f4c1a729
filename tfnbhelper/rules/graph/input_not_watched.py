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

from tfnbhelper.library.calls import argument, calls_in
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, cure, tensors_at, when_said
from tfnbhelper.rules.graph_mode import tape_of
from tfnbhelper.source import edits
from tfnbhelper.source.effects import effects_of


@when_said(r"\(None\)|'NoneType'|None values not supported")
def find(case: Case, said: Said) -> Finding | None:
    for gradient in reversed(case.calls_behind("gradient")):
        source = argument(gradient, "sources")
        made = tape_of(gradient)
        if not source or not source.name or not made or case.kind(source) not in ("tensor", "symbolic"):
            continue
        tape, block = gradient.owner.text, made.statement
        body = block.children("body")
        is_watched = any(call.owner.text == tape for call in calls_in(block, ".watch"))
        if body and not is_watched and source.name not in effects_of(block.node).binds:
            summary = say(
                "{tape} does not watch {source}, which is no variable, so its gradient is None.",
                tape=tape,
                source=source,
            )
            changes = edits.insert_before(body[0], f"{tape}.watch({source.name})")
            plan = cure(say("Watch {source}", source=source), changes)
            return Finding(summary, block, tensors_at(case, source), [plan])
    return None
