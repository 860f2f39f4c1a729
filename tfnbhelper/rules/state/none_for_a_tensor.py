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

from tfnbhelper.model.message import say, sentences
from tfnbhelper.proposals.finding import Basis, Finding, fix
from tfnbhelper.provenance.arguments import arguments_of, made_by
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import callee, returned


def find(case: Case) -> Finding | None:
    call = case.site if case.evidence.in_framework and case.site and case.site.is_call else None
    suspects = (
        (arguments_of(call) if case.match_message(r"\bNone") else call.args[:1]) if call and not callee(call) else []
    )
    for argument in (ref for ref in suspects if case.kind(ref) == "none" and not isinstance(ref.node, ast.Constant)):
        made = made_by(argument)
        function = callee(made) if made.is_call else None
        if made.last_identifier == "latest_checkpoint" or (argument != suspects[0] and made.text == "None"):
            return None
        summary = say("{argument} is None.", argument=argument)
        if not function or returned(function):
            return Finding(summary, made, basis=Basis.SYMPTOM)
        last = function.children("body")[-1]
        names = [target.text for target in last.children("targets") if target.name]
        summary = sentences(summary, say("{function} has no return.", function=made.word))
        return Finding(
            summary,
            last,
            fixes=[fix(f"Return {name}", edits.insert_after(last, f"return {name}")) for name in names[:1]],
            basis=Basis.SYMPTOM,
        )
    return None
