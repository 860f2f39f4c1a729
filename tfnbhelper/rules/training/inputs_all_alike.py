"""The inputs have lost what told them apart.

A cast to integers turns values between 0 and 1 into zeros, and so do `//` in place of `/`, and an Embedding.

Advice: Keep the inputs as floats all the way into the model.

Before:
    x = (x / 255).astype("uint8")

After:
    x = x / 255
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.evidence.census import census, is_numeric
from tfnbhelper.evidence.tasks import is_whole
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.layer_edits import layer_named
from tfnbhelper.provenance.layers import constructor
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref

PRIORITY = 1
_ALMOST_ALL = 0.97


def _undone(step: Ref) -> list[Edit]:
    if isinstance(step.node, ast.BinOp) and isinstance(step.node.op, ast.FloorDiv):
        left, right = step.child("left"), step.child("right")
        return edits.replace(step, f"{edits.operand(left)} / {edits.operand(right)}") if left and right else []
    dtype = step.arg(None, "dtype") or step.arg({"astype": 0, "cast": 1}.get(step.last_identifier))
    return edits.replace(dtype, '"float32"') if dtype and "int" in dtype.text else []


def _embedded(training: Training, split: Split) -> Iterator[Finding]:
    model, x = training.model, split.rows.x
    first = model.layers[0] if model and model.layers and len(model.inputs) < 2 else None
    if not first or not first.is_a("Embedding") or not is_numeric(x) or is_whole(x) or census(x).not_finite:
        return
    if made := constructor(training, first, model, training.making):
        summary = say(
            "{data} holds fractions, but {layer} takes ids, and cuts each value to a whole number.",
            data=split.x,
            layer=made,
        )
        changes = edits.replace(made, layer_named(training, made, f"Reshape({(*x.shape[1:], 1)})"))
        yield Finding(
            summary, made, fixes=[fix("Pass the values on as they are", changes, "The architecture changes.")]
        )


def examine(training: Training) -> Iterator[Finding]:
    split = training.data
    yield from _embedded(training, split) if split else ()
    if not split or not training.seen or not is_numeric(x := split.rows.x) or (x == 0).mean() < _ALMOST_ALL:
        return
    steps = [step for step in dict.fromkeys(lineage(split.x)) if _undone(step)]
    for step in steps[::-1][:2]:
        twins = [
            r
            for s in training.other_splits
            for r in lineage(s.x)
            if _undone(r) and r.last_identifier == step.last_identifier
        ]
        changes = [
            edit for ref in dict.fromkeys([step, *(r for r in twins if r not in steps)]) for edit in _undone(ref)
        ]
        summary = say(
            "{share:.0%} of the values in {data} are zero, since {step} keeps only whole numbers.",
            share=float((x == 0).mean()),
            data=split.x,
            step=step,
        )
        yield Finding(summary, step, fixes=[fix("Keep the fractions", changes)], is_suspicion=True)
