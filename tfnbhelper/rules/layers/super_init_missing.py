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

from tfnbhelper.library.calls import calls_in
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, cure, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.origins import callee


@when_said(
    r"forgot to call `super\(.{0,30}\)\.__init__\(\)`|object has no attribute '(_[a-z]|built|name)", in_framework=True
)
def find(case: Case, said: Said) -> Finding | None:
    owners = [case.site and case.site.enclosing(ast.ClassDef), *map(callee, case.calls_behind())]
    for setup in (owner.methods.get("__init__") for owner in owners if owner and owner.children("bases")):
        if setup and isinstance(setup.node, ast.FunctionDef) and not calls_in(setup, "__init__"):
            spread = f"**{setup.node.args.kwarg.arg}" if setup.node.args.kwarg else ""
            first = setup.children("body")[ast.get_docstring(setup.node) is not None]
            summary = say("{name}.__init__ never calls super().__init__().", name=setup.parent.defined_name)
            plan = cure(say("Call it first"), edits.insert_before(first, f"super().__init__({spread})"))
            return Finding(summary, setup, fixes=[plan])
    return None
