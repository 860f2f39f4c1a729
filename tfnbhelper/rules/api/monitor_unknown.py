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

import ast
import re

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, choice, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import building_calls
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve


def find(case: Case) -> Finding | None:
    said = case.match_message(r"received monitor=(\w+),? but Keras isn't able to automatically determine")
    if not said:
        return None
    calls = [
        c
        for c in case.relevant_nodes(ast.Call)
        if (m := c.arg(None, "monitor")) and resolve(m).literal == said[1] and not c.arg(None, "mode")
    ]
    summary = say("Keras cannot tell whether {name} should rise or fall.", name=said[1])
    lower = bool(
        re.search(r"(?i)loss|err|mae|mse|msle|mape|perplex|ppl|entropy|diverg|dist|[wc]er\b|nll|cost", said[1])
    )
    is_known = lower or re.search(
        r"(?i)acc|auc|f1|f_?score|fbeta|iou|dice|precision|recall|r2|psnr|ssim|bleu|score", said[1]
    )
    named = [
        ref.literal
        for call in building_calls(case, "compile")
        for m in [call.arg(None, "metrics")]
        if m
        for ref in m.items
    ]
    if said[1].endswith("acc") and "accuracy" in named:
        changes = [e for call in calls for e in edits.set_string(resolve(call.keywords["monitor"]), said[1] + "uracy")]
        return Finding(
            say("The metric is called {name}uracy, not {name}.", name=said[1]),
            next(iter(calls), None),
            fixes=[fix("Use that name", changes)],
        )
    changes = [edit for call in calls for edit in edits.set_argument(call, "mode", '"min"' if lower else '"max"')]
    cost = "This takes a lower value to be better." if lower else "This takes a higher value to be better."
    return Finding(
        summary,
        next(iter(calls), case.site),
        fixes=[(fix if is_known else choice)("Say which way is better", changes, cost)],
    )
