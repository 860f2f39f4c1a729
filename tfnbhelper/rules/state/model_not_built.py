"""A model's weights or shapes are asked for before it has any.

A model without an `Input` creates its weights at its first call. Until then it has nothing to count, save or
load into, and no `input` or `output`. In Keras 3 a Sequential has `inputs` and `outputs`, but gets `input`
only once it is called.

Advice: Start the model with keras.Input(shape), or call it once on a batch.

Before:
    model = keras.Sequential([Dense(4)])
    model.load_weights("saved.weights.h5")

After:
    model = keras.Sequential([keras.Input((8,)), Dense(4)])
    model.load_weights("saved.weights.h5")
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS, given
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import ref_of

_SAID = (
    r"has not yet been built|isn't built|has never been called|not yet been created|has no defined (input|output)"
    r"|has not created its variables yet"
)


def find(case: Case) -> Finding | None:
    if not case.match_message(_SAID) or case.match_message("metric") or not case.evidence.in_framework:
        return None
    uses = case.in_statement(ast.Attribute)
    use = next(
        (
            r
            for r in uses
            if (v := case.value(r.receiver))
            and v.kind == "model"
            and r.last_identifier != "layers"
            and r.last_identifier != "get_layer"
        ),
        None,
    )
    owner = case.value(use.receiver) if use else None
    model = case.model_at(use.receiver) if use else None
    if not use or not owner or not model or not use.receiver:
        return (
            None
            if case.is_live
            else Finding("The model has not been built yet, so it has no weights or shapes.", case.site)
        )
    ends = [r for r in uses if r.last_identifier in ("input", "output") and owner.same_as(case.value(r.receiver))]
    if model.outputs and ends:
        summary = say(
            "In Keras 3, the Sequential {model} has inputs and outputs, but no {word} until it is called.",
            model=use.receiver,
            word=ends[0].last_identifier,
        )
        return Finding(
            summary, ends[0], fixes=[fix("Use the list", [e for r in ends for e in edits.wrap(r, "", "s[0]")])]
        )
    summary = say(
        "{model} has no Input and has never been called, so it has no weights or shapes yet.", model=use.receiver
    )
    runs = [c for c in case.relevant_nodes(ast.Call) if c.last_identifier in RUNS]
    runs += [
        c
        for unit in case.history.cells
        if ".fit(" in unit.text
        for s in unit.statements
        for c in ref_of(case.history, s).calls("fit")
    ]
    data = next(
        (
            ref
            for c in runs
            if (ref := given(c, "x")) and (v := case.value(ref)) and v.kind in ("array", "tensor") and not ref.function
        ),
        None,
    )
    found = definition(use.receiver)
    build = edits.insert_before(use, f"{use.receiver.text}({edits.operand(data)}[:1])") if data else []
    return Finding(
        summary,
        found.target if found else use,
        fixes=[fix(say("Build it by calling it on one sample of {data}", data=data), build)],
    )
