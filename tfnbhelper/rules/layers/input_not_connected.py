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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import definition, resolve


def find(case: Case) -> Finding | None:
    if not case.match_message(r"Graph disconnected|is not connected to `inputs`"):
        return None
    call = case.call("Model")
    inputs, outputs = (call.arg(0, "inputs"), call.arg(1, "outputs")) if call else (None, None)
    listed = [resolve(ref) for ref in resolve(inputs).items or [inputs]] if inputs else []
    needed = calls_behind(outputs, "Input")
    missing = [made for made in needed if made not in listed]
    if not call or not inputs or not missing or any(ref.last_identifier != "Input" for ref in listed):
        return Finding("The model's outputs depend on an Input that is not among its inputs.", call)
    names = [target for made in missing for target in made.parent.children("targets")[:1]]
    labels = list(dict.fromkeys(ref.label for ref in names or missing))
    summary = say("The outputs depend on {names}, which the model is not given as an input.", names=labels)
    current = len(names) == len(missing) and all(
        (found := definition(call, name.text)) and found.target == name for name in names
    )
    changes = []
    if current:
        kept = [ref.text for ref in resolve(inputs).items or [inputs] if resolve(ref) in needed]
        every = [*kept, *(name.text for name in names)]
        changes = edits.replace(inputs, f"[{', '.join(every)}]" if len(every) > 1 else every[0])
    shown = [tensor(name, case.variable(name.text)) for name in names] if current else []
    cost = "The model then needs data for these inputs, in this order."
    return Finding(summary, inputs, shown, [fix("Give it the inputs that it uses", changes, cost)])
