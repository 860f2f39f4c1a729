"""A model's outputs depend on an `Input` that is not among its inputs.

`Model(inputs, outputs)` must be given every `Input` that the outputs are computed from. An input is often left out
of the list, or made again by a later cell while the layers still hang on the old one.

Advice: List every Input among the model's inputs, and build the outputs from those very tensors.

Before:
    keras.Model(inputs=words, outputs=merged)  # merged also uses tags
After:
    keras.Model(inputs=[words, tags], outputs=merged)
"""

from __future__ import annotations

from tfnbhelper.library.calls import argument, is_call
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, fix, tensor, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import definition, listed_in, resolve


@when_said(r"Graph disconnected|is not connected to `inputs`")
def find(case: Case, said: Said) -> Finding:
    call = case.call("Model")
    inputs = argument(call, "inputs")
    needed = calls_behind(argument(call, "outputs"), "Input")
    listed = {resolve(ref): ref.text for ref in listed_in(inputs) or [inputs]} if inputs else {}
    missing = [made for made in needed if made not in listed]
    if not inputs or not missing or not all(is_call(made, "Input") for made in listed):
        return Finding(say("The model's outputs depend on an Input that is not among its inputs."), call)
    names = [target for made in missing for target in made.parent.targets[:1]]
    summary = say(
        "The outputs depend on {names}, which the model is not given as an input.",
        names=list({ref.label: ref for ref in names or missing}),
    )
    current = [name.text for name in names if (found := definition(inputs, name.text)) and found.target == name]
    if len(current) < len(missing):
        return Finding(summary, inputs)
    every = [*(text for made, text in listed.items() if made in needed), *current]
    changes = edits.replace(inputs, f"[{', '.join(every)}]" if every[1:] else every[0])
    cost = say("The model then needs data for these inputs, in this order.")
    plan = fix(say("Give it the inputs that it uses"), changes, cost, does=Action.USE_SIBLING)
    return Finding(summary, inputs, [tensor(name, case.variable(name)) for name in current], [plan])
