"""A gradient tape is asked for a second gradient.

A tape frees what it recorded after the first `gradient`, unless it is persistent.

Advice: Open the tape with persistent=True, or ask once for all the gradients.

Before:
    with tf.GradientTape() as tape:

After:
    with tf.GradientTape(persistent=True) as tape:
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, cure, when_said
from tfnbhelper.rules.graph_mode import tape_of
from tfnbhelper.source import edits


@when_said(r"non-persistent GradientTape can only be used to compute one set|can only be called once on non-persistent")
def find(case: Case, said: Said) -> Finding:
    call = case.call("gradient", "jacobian")
    summary = say(
        "{tape} has already given a gradient, and only a persistent tape gives another.",
        tape=call.owner if call else say("the tape"),
    )
    tape = tape_of(call) if call else None
    changes = edits.set_argument(tape, "persistent", "True")
    plan = cure(say("Make the tape persistent"), changes)
    return Finding(summary, tape or case.site, fixes=[plan])
