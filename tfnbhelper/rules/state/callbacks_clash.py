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

from tfnbhelper.library.calls import argument, short_name
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, choice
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
    if not setters:
        return Finding(say("A callback sets the learning rate, but the optimizer follows a schedule."), None)
    setter = setters[-1]
    summary = say(
        "{callback} sets the learning rate, but the optimizer follows a schedule.", callback=short_name(setter)
    )
    changes = edits.remove_item(setter) if setter.parent.items else []
    cost = say("The callback no longer changes the rate.")
    fixes = [choice(say("Keep the schedule"), changes, cost, does=Action.REMOVE_STEP)]
    schedules = case.calls_behind("*Decay*")
    if schedules and (start := argument(schedules[-1], "initial_learning_rate")):
        changes = edits.replace(schedules[-1], start.text)
        cost = say("The rate no longer follows the schedule.")
        fixes.append(choice(say("Keep the callback"), changes, cost, does=Action.REMOVE_STEP))
    return Finding(summary, setter, fixes=fixes)
