"""A callback monitors a metric under a name whose direction Keras cannot tell.

The name must be a key of the history, such as `val_accuracy` and not `val_acc`. For a metric of your own, `mode`
says whether more is better.

Advice: Give the callback mode="min" or mode="max".

Before:
    EarlyStopping(monitor="val_f1")

After:
    EarlyStopping(monitor="val_f1", mode="max")
"""

from __future__ import annotations

import re

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, choice, when_said
from tfnbhelper.rules.old_code import old_code_finding
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve

_LOWER_IS_BETTER = r"loss|err|mae|mse|msle|mape|perplex|ppl|entropy|diverg|dist|[wc]er\b|nll|cost"


@when_said(r"received monitor=(\w+),? but Keras isn't able to automatically determine")
def find(case: Case, said: Said) -> Finding | None:
    if under_its_old_name := old_code_finding(case, "history-key"):
        return under_its_old_name
    name = said[1]
    callbacks = [
        call
        for call in case.all_calls()
        if resolve(argument(call, "monitor") or call).literal == name and not argument(call, "mode")
    ]
    mode = 'mode="max"'
    cost = say("This takes a higher value to be better.")
    if re.search(_LOWER_IS_BETTER, name, re.I):
        mode = 'mode="min"'
        cost = say("This takes a lower value to be better.")
    changes = edits.add_argument(callbacks, mode)
    plan = choice(say("Say which way is better"), changes, cost, does=Action.SET_ARGUMENT)
    summary = say("Keras cannot tell whether {name} should rise or fall.", name=name)
    return Finding(summary, next(iter(callbacks), case.site), fixes=[plan])
