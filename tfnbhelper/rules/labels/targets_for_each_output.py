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

from tfnbhelper.evidence.keras_calls import Run
from tfnbhelper.library.calls import bind
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_call, run_data
from tfnbhelper.provenance.layers import compile_call
from tfnbhelper.rules.finding import Finding, fix, tensor, tensor_of
from tfnbhelper.rules.several_inputs import renamed_keys
from tfnbhelper.source.origins import resolve

_SAID = (
    r"different structures|number of values in `y_true`|does(n't| not) (correspond to|match) (any|the)"
    r"|The path: .* can't be found|Expected keys|unexpected losses or metrics|Found unexpected keys"
    r"|should have as many entries"
)


def _is_about_targets(case: Case, run: Run) -> bool:
    in_loss = not case.loss and any(f.in_keras and f.function == "compute_loss" for f in case.evidence.frames)
    is_keyed = run.y and run.y.kind == "dict" and run.stepped and not case.layer_calls
    return bool(in_loss or is_keyed or case.match_message(_SAID))


def find(case: Case) -> Finding | None:
    call = run_call(case)
    data = run_data(case, "y")
    if not case.run or not data or not data.value:
        is_said = call and case.match_message("y_true") and case.match_message(_SAID)
        return Finding(say("The targets do not match the model's outputs one for one."), call) if is_said else None
    names = case.run.model.output_names
    if not names or not _is_about_targets(case, case.run):
        return None
    shown = [
        tensor(say("output {name}", name=name), value)
        for name, value in zip(names, case.run.model.outputs, strict=False)
    ]
    displays = [data.ref, *bind(compile_call(case)).values()]
    strangers, changes = renamed_keys([key for ref in displays if ref for key in resolve(ref).children("keys")], names)
    if strangers:
        summary = say("The model has no output named {key}; its outputs are {names}.", key=strangers[0], names=names)
        return Finding(
            summary, strangers[0], shown, [fix(say("Use the outputs' names"), changes, does=Action.SET_ARGUMENT)]
        )
    targets = len(data.value.leaves)
    summary = say(
        "The model has {count} outputs, {names}, but gets targets for {given}.",
        count=len(names),
        names=names,
        given=targets,
    )
    return Finding(summary, data.ref or call, [tensor_of(data), *shown]) if targets != len(names) else None
