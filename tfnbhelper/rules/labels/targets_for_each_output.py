"""A model with several outputs does not get one target for each.

Give the targets as a list in the order of the outputs, or as a dict with the output layers' names. The keys of
`loss` must be those names too.

Advice: Pass one target for each output, in a list or under the outputs' names.

Before:
    model.fit(x, prices)  # outputs: price, demand

After:
    model.fit(x, {"price": prices, "demand": demand})
"""

from __future__ import annotations

import difflib

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS, run_data
from tfnbhelper.provenance.layers import building_calls
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve

_SAID = (
    r"different structures|number of values in `y_true`|does(n't| not) (correspond to|match) (any|the)"
    r"|The path: .* can't be found|Expected keys|unexpected losses or metrics|Found unexpected keys"
    r"|should have as many entries"
)


def find(case: Case) -> Finding | None:
    call = case.run_call or case.call(*RUNS)
    in_loss = not case.loss and any(f.in_keras and f.function == "compute_loss" for f in case.evidence.frames)
    keyed = bool(
        case.run and case.run.y and case.run.y.kind == "dict" and case.run.stepped and not case.evidence.layer_calls
    )
    if not (case.match_message(_SAID) or in_loss or keyed) or not call:
        return None
    model, data = case.run.model if case.run else None, run_data(case, "y")
    if not model or not data or not data.value:
        return (
            Finding("The targets do not match the model's outputs one for one.", call)
            if case.match_message("y_true") and case.match_message(_SAID)
            else None
        )
    names, shown = (
        model.output_names,
        [tensor(f"output {n}", v) for n, v in zip(model.output_names, model.outputs, strict=False)],
    )
    compiled = building_calls(case, "compile")
    displays = [resolve(ref) for ref in (data.ref, *(compiled[-1].keywords.values() if compiled else ())) if ref]
    keys = [key for ref in displays for key in ref.children("keys") if isinstance(key.literal, str)]
    strangers = [key for key in keys if key.literal not in names]
    if names and strangers:
        changes = []
        for key in strangers:
            unused = [name for name in names if name not in [k.literal for k in key.parent.children("keys")]]
            meant = unused if len(unused) == 1 else difflib.get_close_matches(str(key.literal), unused, 1)
            changes += edits.set_string(key, meant[0]) if meant else []
        summary = say("The model has no output named {key}; its outputs are {names}.", key=strangers[0], names=names)
        return Finding(summary, strangers[0], shown, [fix("Use the outputs' names", changes)])
    given_count = len(data.value.leaves)
    if not names or given_count == len(names):
        return None
    summary = say(
        "The model has {count} outputs, {names}, but gets targets for {given}.",
        count=len(names),
        names=names,
        given=given_count,
    )
    return Finding(summary, data.ref or call, [tensor(data.label, data.value), *shown])
