"""The notebook still holds the class from before a reload.

Reloading a module makes its classes anew, but `from module import Name` keeps the old one. Inside it,
`super(Name, self)` now names the new class, and the two do not match. Import it again; with plain `super()`
the question does not arise.

Advice: Import the class again, and make its objects anew.

Before:
    unit = GatedUnit(4)  # after its module was reloaded

After:
    from custom_layers import GatedUnit
    unit = GatedUnit(4)
"""

from __future__ import annotations

import ast

from tfnbhelper.library.calls import first_argument
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action, Move
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Basis, Finding, Said, when_said


@when_said(r"super\(type, obj\): obj .{0,80}(must be|is not) an instance or subtype")
def find(case: Case, said: Said) -> Finding | None:
    named = first_argument(case.call("super"))
    owner = named and named.enclosing(ast.ClassDef)
    if not named or not owner or named.name != owner.defined_name:
        return None
    name = named.text
    instance = case.frames[-1].value("self")
    if (
        instance
        and instance.kind not in ("layer", "model", "metric")
        and not instance.is_a("Module", "Callback", "Loss")
    ):
        return None
    summary = say(
        "This object's class is the {name} from before the reload, but super({name}, self) names the new one.",
        name=name,
    )
    used = [ref.text for ref in case.sites[0].statement.walk(ast.Name)]
    old = tuple(word for word in used if (value := case.variable(word)) and value.type_name in (name, "type"))
    plan = FixPlan(say("Take the new {name}", name=name), again=old or (name,), moves=(Move(Action.CURE, ()),))
    return Finding(summary, named.parent, fixes=[plan], basis=Basis.STATE)
