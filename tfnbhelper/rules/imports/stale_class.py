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

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.provenance.case import Case


def find(case: Case) -> Finding | None:
    call = (
        case.call("super")
        if case.match_message(r"super\(type, obj\): obj .{0,80}(must be|is not) an instance or subtype")
        else None
    )
    owner = call.enclosing(ast.ClassDef) if call else None
    if not call or not owner or not call.args or call.args[0].name != vars(owner.node)["name"]:
        return None
    name = call.args[0].text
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
    users = [ref.name for site in case.sites[:1] for ref in site.statement.walk(ast.Name) if ref.name]
    old = tuple(
        n
        for n in users
        if (value := case.variable(n)) and instance and value.type_name in (name, "type") and value.kind != "function"
    )
    return Finding(summary, call, fixes=[FixPlan(say("Take the new {name}", name=name), again=old or (name,))])
