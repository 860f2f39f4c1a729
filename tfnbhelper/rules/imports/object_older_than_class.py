"""An object was made before a reload gave its class a new attribute.

Autoreload gives the objects that exist their class's new methods, but does not run `__init__` again. A method that uses
the new attribute then fails on them. Make the object again, and copy its weights to the new one.

Advice: Make the object again, and give it the old weights with set_weights.

Before:
    scores = net(x)  # after self.drop was added to its __init__

After:
    weights = net.get_weights()
    net = Reader()
    net(x)
    net.set_weights(weights)
"""

from __future__ import annotations

import ast

from tfnbhelper._walks import first_of
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action, Move
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.old_objects import holders_of, unset_attributes
from tfnbhelper.rules.finding import Basis, Finding, Said, when_said
from tfnbhelper.source.origins import definition


@when_said(r"'(\w+)' object has no attribute '(\w+)'")
def find(case: Case, said: Said) -> Finding | None:
    owner = first_of(case.value(ref.receiver) for ref in case.in_statement(ast.Attribute) if ref.word == said[2])
    if not owner:
        return None
    added = first_of(ref for ref in unset_attributes(case.history, owner) if ref.word == said[2])
    if not added or any(added.scope.contains(site) for site in case.sites):
        return None  # it is still being made
    holders = holders_of(case, owner)
    summary = say(
        "{name} was made before {cls} gained {attribute}. A reload brings new methods, but does not run {method}.",
        name=first_of(holders) or say("the object"),
        cls=said[1],
        attribute=added,
        method=added.scope.defined_name,
    )
    title = say("Make {name} again, with its weights", name=holders)
    plan = FixPlan(title, again=tuple(holders), moves=(Move(Action.CURE, ()),)) if holders else None
    made = definition(case.top, holders[0]) if holders and case.top else None
    return Finding(summary, made.target if made else added, fixes=[plan], basis=Basis.STATE)
