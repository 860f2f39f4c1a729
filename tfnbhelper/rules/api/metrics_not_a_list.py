"""`metrics` is not in the form that Keras 3 needs.

It must be a list, even of one metric. A model with several outputs needs an entry for each of them.

Advice: Give metrics as a list, with one entry for each output if there are several.

Before:
    model.compile("adam", "mse", metrics="mae")

After:
    model.compile("adam", "mse", metrics=["mae"])
"""

from __future__ import annotations

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import compile_call
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.rules.old_code import old_code_finding
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    if found := old_code_finding(case, "metrics-not-a-list"):
        return found
    said = case.match_message(
        "Expected `metrics` argument to be a list|(`metrics` argument as a list, it should have as many)"
    )
    if not said:
        return None
    metrics = argument(compile_call(case), "metrics")
    if said[1]:
        return Finding(say("The model has several outputs, and metrics needs an entry for each of them."), metrics)
    plan = cure(say("Make it a list"), edits.wrap(metrics, "[", "]"))
    return Finding(say("metrics must be a list, even of one metric."), metrics or case.site, fixes=[plan])
