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
from tfnbhelper.library.calls import argument, is_call
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, cure, fix
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref

_SAID = (
    r"(?:Could not locate (?:function|class) '|Could not deserialize 'keras\.\w+\.|Cannot deserialize object of type `"
    r"|Unknown (?:loss function|metric function|layer|activation function): '?(?:\w+>)?)(\w+)"
)
_IN_CONFIG = r"'(?:registered_name|config|class_name)': '(?:\w+>)?(\w+)'"


def find(case: Case) -> Finding | None:
    said = re.search(_SAID, "\n".join([case.message, *case.evidence.causes]))
    call = case.call("load_model", "model_from_json")
    if not said or (case.site and not call):
        return None
    name = said[1]
    summary = say("The saved model refers to {name}, which load_model must be given in custom_objects.", name=name)
    if not call:
        return Finding(summary, None)
    fixes = [cure(say("Pass {name}", name=name), _passing(case, call, name))]
    if is_call(call, "load_model") and name[0].islower():
        uncompiled = edits.set_argument(call, "compile", "False")
        cost = say("The model can predict, but must be compiled before it is trained or evaluated.")
        fixes.append(fix(say("Load it without its loss and metrics"), uncompiled, cost, does=Action.SET_ARGUMENT))
    return Finding(summary, call, fixes=fixes)


def _passing(case: Case, call: Ref, name: str) -> list[Edit]:
    """With the user's other objects that the saved configuration names, which would fail next."""
    objects = {word: word for word in (name, *re.findall(_IN_CONFIG, case.message)) if _is_users(case, call, word)}
    if name not in objects:
        if loss_family(name) == "other" and not offers(f"keras.losses.{name}"):
            return []
        objects[name] = f'{case.keras}.losses.get("{name}")'
    pairs = ", ".join(f'"{word}": {code}' for word, code in objects.items())
    if given := argument(call, "custom_objects"):
        return edits.wrap(given, "{**", f", {pairs}}}")
    return edits.add_argument(call, f"custom_objects={{{pairs}}}")


def _is_users(case: Case, call: Ref, name: str) -> bool:
    found = definition(call, name)
    value = case.variable(name)
    return bool(found and found.value and value and value.kind in ("function", "class"))
