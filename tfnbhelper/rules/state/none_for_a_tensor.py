"""None stands where a tensor is needed.

A function without `return` gives None, and so does a gradient that does not exist.

Advice: Follow the value back to the function that gave None.

Before:
    image = show(image)  # returns nothing

After:
    show(image)
"""

from __future__ import annotations

import ast

from tfnbhelper._walks import first_of
from tfnbhelper.library.calls import is_call
from tfnbhelper.model.message import say, sentences
from tfnbhelper.provenance.arguments import made_by
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Basis, Finding
from tfnbhelper.rules.statements import add_return
from tfnbhelper.source.origins import callee, returned


def find(case: Case) -> Finding | None:
    call = case.site
    if not case.in_framework or not call or not call.is_call or callee(call):
        return None
    suspects = call.arguments if case.match_message(r"\bNone") else call.args[:1]
    given = first_of(ref for ref in suspects if case.kind(ref) == "none" and not isinstance(ref.node, ast.Constant))
    if not given:
        return None
    made = made_by(given)
    if is_call(made, "latest_checkpoint") or (given != suspects[0] and made.text == "None"):
        return None
    summary = say("{argument} is None.", argument=given)
    function = callee(made)
    if not function or returned(function):
        return Finding(summary, made, basis=Basis.SYMPTOM)
    summary = sentences(summary, say("{function} has no return.", function=made.func))
    last = function.children("body")[-1]
    return Finding(summary, last, fixes=[add_return(function, last.targets)], basis=Basis.SYMPTOM)
