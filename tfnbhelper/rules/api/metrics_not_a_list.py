"""`metrics` is not in the form that Keras 3 needs.

It must be a list, even of one metric. A model with several outputs needs an entry for each of them.

Advice: Give metrics as a list, with one entry for each output if there are several.

Before:
    model.compile("adam", "mse", metrics="mae")

After:
    model.compile("adam", "mse", metrics=["mae"])
"""

from __future__ import annotations

from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import building_calls
from tfnbhelper.rules.old_code import old_code_finding
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    if found := old_code_finding(case, "metrics-not-a-list"):
        return found
    several = case.match_message(r"when providing the `metrics` argument as a list, it should have as many entries")
    if not several and not case.match_message(r"Expected `metrics` argument to be a list"):
        return None
    call = next(reversed(building_calls(case, "compile")), None)
    metrics = call.arg(None, "metrics") if call else None
    if not several:
        changes = edits.wrap(metrics, "[", "]") if metrics else []
        return Finding(
            "metrics must be a list, even of one metric.", metrics or case.site, fixes=[fix("Make it a list", changes)]
        )
    return Finding("The model has several outputs, and metrics needs an entry for each of them.", metrics)
