"""A callback sets the learning rate of an optimizer that follows a schedule, or reads a log that is not there.

A schedule computes the rate from the number of steps, so `ReduceLROnPlateau` and `LearningRateScheduler` cannot
change it.

Advice: Keep either the schedule or the callback.

Before:
    model.compile(Adam(ExponentialDecay(0.01, 100, 0.9)), "mse")
    model.fit(x, y, callbacks=[ReduceLROnPlateau()])

After:
    model.compile(Adam(0.01), "mse")
    model.fit(x, y, callbacks=[ReduceLROnPlateau()])
"""

from __future__ import annotations

import re

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, choice
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits

_SAID = (
    r"created with a `LearningRateSchedule` object|(not|'float' and) '\w*(Decay|Schedule)\w*'"
    r"|'\w*(Decay|Schedule)\w*' and 'float'"
)


def find(case: Case) -> Finding | None:
    is_said = any(re.search(_SAID, text) for text in (case.message, *case.evidence.causes))
    if not is_said or not any("callback" in frame.module for frame in case.evidence.frames):
        return None
    setters = case.calls_behind("ReduceLROnPlateau", "LearningRateScheduler")
    schedules = [call for call in case.calls_behind() if re.search("Decay|Schedule$", call.last_identifier)]
    if not setters:
        return Finding("A callback sets the learning rate, but the optimizer follows a schedule.", None)
    summary = say(
        "{callback} sets the learning rate, but the optimizer follows a schedule.", callback=setters[-1].last_identifier
    )
    start = schedules[-1].arg(0, "initial_learning_rate") if schedules else None
    fixes = [
        choice(
            "Keep the schedule",
            edits.remove_item(setters[-1]) if setters[-1].parent.items else None,
            "The callback no longer changes the rate.",
        ),
        choice(
            "Keep the callback",
            edits.replace(schedules[-1], start.text) if start else None,
            "The rate no longer follows the schedule.",
        ),
    ]
    return Finding(summary, setters[-1], fixes=fixes)
