"""An element-wise operation got two shapes that do not broadcast.

Shapes are lined up from their last axis, and each pair of sizes must be equal or contain a 1. A value per
row needs an axis of size one at its end. If the error comes only at the end of an epoch, look for a fixed
batch size that meets the short last batch; otherwise look for a wrong argument, above all where a tensor
of the right shape is computed and never used.

Advice: Give the operands the same shape, or add an axis of size 1 where one is to be repeated.

Before:
    shares = counts / totals  # (64, 10) and (64,)

After:
    shares = counts / totals[:, None]
"""

from __future__ import annotations

import re

from tfnbhelper.model.diagnosis import Location
from tfnbhelper.model.message import say, sentences
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Basis, Finding, Said, when_said
from tfnbhelper.rules.mismatch_words import when, worded


@when_said("required broadcastable shapes")
def find(case: Case, said: Said) -> Finding | None:
    """A GPU's message has no shapes, so a saved one tells only where the operands were made."""
    if not case.op or len(case.op.operands) > 1:
        return None
    made = re.findall(r"^\s*\S+ \(defined at (?:.*[\\/])?(.+?:\d+)\)", case.message.partition("Input Source")[2], re.M)
    summary = say(
        "{op} got two shapes that do not broadcast: likely a wrong argument, or a fixed batch size meeting a "
        "short last batch.",
        op=case.op.type,
    )
    lines = say("Its operands are made at {sources}.", sources=sorted(made)) if made else None
    place = case.match_message(r"node \S+ \(defined at (.+?):(\d+)\)")
    origin = Location(None, place[1], int(place[2]), "") if place else case.site
    return Finding(sentences(summary, lines), origin, basis=Basis.SYMPTOM)


@when(consumer="elementwise")
def word(need: Requirement) -> Finding:
    summary = need.say("{data} is {has} and {other} is {wants}, and these shapes do not broadcast.")
    gaps = tuple(range(abs(need.has.rank - need.wants.rank)))
    return worded(need, summary, say("shapes are lined up from the right"), gaps, involved=need.site)
