"""A saved model refers to a function or class that `load_model` was not told about.

A model file holds only the names of your own losses, metrics and layers. `custom_objects` says what they
stand for. Keras 3 also fails to find a built-in loss by its short name in an old `.h5` file.

Advice: Pass it to load_model in custom_objects, or load with compile=False if it is only a loss or a metric.

Before:
    keras.models.load_model("model.keras")

After:
    keras.models.load_model("model.keras", custom_objects={"my_loss": my_loss})
"""

from __future__ import annotations

import re

from tfnbhelper.evidence.losses import loss_family
from tfnbhelper.evidence.system import offers
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref

_SAID = (
    r"Could not locate (?:function|class) '(\w+)'|Unknown (?:loss function|metric function|layer"
    r"|activation function): '?(?:\w+>)?(\w+)|Could not deserialize 'keras\.\w+\.(\w+)'"
    r"|Cannot deserialize object of type `(\w+)`"
)


def find(case: Case) -> Finding | None:
    said = next(filter(None, (re.search(_SAID, text) for text in (case.message, *case.evidence.causes))), None)
    call = case.call("load_model", "model_from_json")
    if not said or (case.site and not call):
        return None
    name = next(filter(None, said.groups()))
    summary = say("The saved model refers to {name}, which load_model must be given in custom_objects.", name=name)
    if not call:
        return Finding(summary, None)
    mentioned = dict.fromkeys(
        [name, *re.findall(r"'(?:registered_name|config|class_name)': '(?:\w+>)?(\w+)'", case.message)]
    )
    own = {
        n: n for n in mentioned if (v := case.variable(n)) and v.kind in ("function", "class") and _is_users(call, n)
    }
    if name not in own and (loss_family(name) != "other" or offers(f"keras.losses.{name}")):
        own[name] = f'{case.keras}.losses.get("{name}")'
    pairs = ", ".join(f'"{key}": {code}' for key, code in own.items())
    given = call.arg(1, "custom_objects")
    changes = (
        edits.wrap(given, "{**", f", {pairs}}}")
        if given
        else edits.set_argument(call, "custom_objects", f"{{{pairs}}}")
    )
    without = (
        edits.set_argument(call, "compile", "False")
        if call.last_identifier == "load_model" and name[:1].islower()
        else []
    )
    cost = "The model can predict, but must be compiled before it is trained or evaluated."
    return Finding(
        summary,
        call,
        fixes=[
            fix(say("Pass {name}", name=name), changes if name in own else []),
            fix("Load it without its loss and metrics", without, cost),
        ],
    )


def _is_users(call: Ref, name: str) -> bool:
    found = definition(call, name)
    return bool(found and found.value)
