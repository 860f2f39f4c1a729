"""A model gets another number of inputs than it has, or inputs under other names.

A model with several `Input`s takes a list with an array for each, or a dict keyed by their names. That holds for
`validation_data`, `evaluate` and `predict` as much as for `fit`.

Advice: Pass one array for each of the model's inputs, in a list or under their names.

Before:
    model.fit([words, tags], y, validation_data=(words_val, y_val))

After:
    model.fit([words, tags], y, validation_data=([words_val, tags_val], y_val))
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.operators.packing import as_several, group_arguments
from tfnbhelper.proposals.search import best_of
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.layers import applying_call, failing_model
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import resolve

PRIORITY = -1


def _whole_batch(case: Case) -> Finding | None:
    """Inside the user's own code, the data that fit was given says nothing about what a layer gets."""
    calls = case.evidence.layer_calls if case.run else []
    call = next((c for c in calls if case.run and c.caller and c.caller is not case.run.caller), None)
    call = call or next((c for c in reversed(calls) if c.layer.is_model and c.layer != failing_model(case)), None)
    site = applying_call(case, call.layer, case.at(call.caller)) if call else None
    if not call or not site or not site.args:
        return None
    summary = say(
        "{argument} holds {count} tensors, which is not the number of inputs that {layer} takes.",
        argument=site.args[0],
        count=len(call.inputs),
        layer=site.child("func"),
    )
    return Finding(summary, site, [tensor(f"part {i}", value) for i, value in enumerate(call.inputs, start=1)])


def _separate_arguments(case: Case, takes: int) -> Finding | None:
    for call in (call for call in reversed(case.evidence.layer_calls) if call.layer.is_model):
        site = applying_call(case, call.layer, case.at(call.caller))
        if site and (found := list(group_arguments(site, takes))):
            return best_of(
                found, Finding(say("{model} takes {takes} inputs.", model=site.child("func"), takes=takes), site)
            )
    return None


def find(case: Case) -> Finding | None:
    counted = case.match_message(
        r"expects? (\d+) (?:named )?input.{0,300}?received (\d+) input"
        r"|Expected to see (\d+) array.{0,80}list of (\d+) array"
    )
    missing = case.match_message(r"Missing data for input ['\"](\w+)['\"]|The structure of `inputs` doesn't match")
    if not counted and not missing:
        return None
    if counted and (apart := _separate_arguments(case, int(next(filter(None, counted.groups()))))):
        return apart
    if inside := _whole_batch(case):
        return inside
    model, data = failing_model(case), model_input(case) or run_data(case, "x")
    ref = data.ref if data else None
    shown = [tensor(f"input {n}", v) for n, v in zip(model.input_names, model.inputs, strict=False)] if model else []
    if not counted:
        keys = resolve(ref).children("keys") if ref else []
        keys = keys or [
            key for r in (lineage(ref) if ref else []) if isinstance(r.node, ast.Dict) for key in r.children("keys")
        ]
        names = model.input_names if model else []
        strangers, unused = (
            [k for k in keys if k.literal not in names],
            [n for n in names if n not in [k.literal for k in keys]],
        )
        changes = [e for key, name in zip(strangers, unused, strict=False) for e in edits.set_string(key, name)]
        summary = say(
            "The model's inputs are named {names}, but the data has other keys.",
            names=names or [missing[1] if missing else ""],
        )
        return Finding(
            summary,
            next(iter(strangers), ref),
            shown,
            [fix("Use the inputs' names", changes if len(strangers) == len(unused) else [])],
        )
    takes, gets = filter(None, counted.groups())
    summary = say(
        "The model takes one input, but {data} gives it {gets}."
        if takes == "1"
        else "The model takes {takes} inputs, but {data} gives it {gets}.",
        takes=takes,
        data=data.label if data else "the call",
        gets=gets,
    )
    shown.insert(0, tensor(data.label, data.value) if data else None)
    return best_of(as_several(case, ref, int(takes)) if ref else (), Finding(summary, ref, shown))
