"""A model is trained or evaluated before it has been compiled.

`compile` gives a model its loss and optimizer. A model that is built again, cloned, or loaded with
`compile=False` has none, even if an earlier model of that name had.

Advice: Call compile on this model first.

Before:
    model = build_model()
    model.fit(x, y)

After:
    model = build_model()
    model.compile("adam", "mse")
    model.fit(x, y)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, choice, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS, run_data
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import ref_of


def _loss_for(case: Case) -> str | None:
    model, labels = case.run.model if case.run else None, run_data(case, "y")
    last = model.layers[-1] if model and model.layers else None
    numbers = labels.numbers if labels else None
    activation = last and last.setting("activation")
    if activation == "softmax" and labels and labels.shape:
        return (
            "categorical_crossentropy"
            if len(labels.shape) > 1 and labels.shape[-1] != 1
            else "sparse_categorical_crossentropy"
        )
    if activation == "sigmoid":
        return "binary_crossentropy"
    return "mse" if numbers and not numbers.whole else None


def find(case: Case) -> Finding | None:
    if not case.match_message(r"You must (call `compile\(\)`|compile your model) before|No loss to compute"):
        return None
    call = case.run_call or case.call(*RUNS)
    model = call.receiver if call else None
    if not call or not model:
        return Finding("The model has not been compiled.", case.site)
    if compiled := calls_behind(model, "compile"):
        return (
            Finding(say("{model} was compiled without a loss.", model=model), compiled[-1])
            if case.match_message("No loss")
            else None
        )
    found = definition(model)
    summary = say("{model} has not been compiled since it was made.", model=model)
    written = [ref_of(case.history, s) for s in case.history.statements_naming(model.text) if ".compile" in s.code]
    earlier = [
        c
        for s in written
        for c in s.calls("compile")
        if c.receiver and not c.function and c.receiver.text == model.text
    ]
    if earlier:
        again = fix(
            "Compile it as before",
            edits.insert_before(call, earlier[-1].text),
            say("It gets the settings of {place}; check that they suit this model.", place=earlier[-1].location),
        )
        return Finding(summary, found.target if found else call, fixes=[again])
    loss = _loss_for(case)
    guess = loss and edits.insert_before(call, f'{model.text}.compile(optimizer="adam", loss="{loss}")')
    cost = "The loss is chosen from the last layer and the labels, and the optimizer is a default; check both."
    return Finding(summary, found.target if found else call, fixes=[choice("Compile it", guess or [], cost)])
