"""A layer or model of your own does not call `super().__init__()` first.

Keras sets up its tracking of weights and sublayers there, so it must run before any attribute is set.

Advice: Call super().__init__() first in __init__.

Before:
    def __init__(self):
        self.dense = Dense(4)

After:
    def __init__(self):
        super().__init__()
        self.dense = Dense(4)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import callee


def find(case: Case) -> Finding | None:
    if not case.match_message(
        r"forgot to call `super\(.{0,30}\)\.__init__\(\)`|object has no attribute '(_[a-z]|built|name)"
    ):
        return None
    if not case.evidence.in_framework:
        return None
    owners = [case.site.enclosing(ast.ClassDef) if case.site else None, *map(callee, case.calls_behind())]
    for owner in (o for o in owners if o and isinstance(o.node, ast.ClassDef) and o.node.bases):
        setup = next((m for m in owner.children("body") if getattr(m.node, "name", "") == "__init__"), None)
        if setup and isinstance(setup.node, ast.FunctionDef) and not setup.calls("__init__"):
            spread = f"**{setup.node.args.kwarg.arg}" if setup.node.args.kwarg else ""
            first = setup.children("body")[ast.get_docstring(setup.node) is not None]
            summary = say("{name}.__init__ never calls super().__init__().", name=vars(owner.node)["name"])
            return Finding(
                summary, setup, fixes=[fix("Call it first", edits.insert_before(first, f"super().__init__({spread})"))]
            )
    return None
