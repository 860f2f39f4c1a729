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
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition


def find(case: Case) -> Finding | None:
    if not case.match_message(
        r"non-persistent GradientTape can only be used to compute one set|can only be called once on non-persistent"
    ):
        return None
    call = case.call("gradient", "jacobian")
    found = definition(call.receiver) if call and call.receiver else None
    tape = found.value if found and found.value and found.value.last_identifier == "GradientTape" else None
    summary = say(
        "{tape} has already given a gradient, and only a persistent tape gives another.",
        tape=(call and call.receiver) or "The tape",
    )
    changes = edits.set_argument(tape, "persistent", "True", 0) if tape else []
    return Finding(summary, tape or case.site, fixes=[fix("Make the tape persistent", changes)])
