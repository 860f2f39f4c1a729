"""The branches of an `if` on a tensor give results that do not match.

In a graph both branches are traced, and they must set the same variables with the same dtypes. A plain `0` is an
integer, and the other branch usually gives a float.

Advice: Let both branches give the same dtypes and structure.

Before:
    if total == 0:
        return 0
    return hits / total

After:
    if total == 0:
        return 0.0
    return hits / total
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.source import edits
from tfnbhelper.source.effects import effects_of
from tfnbhelper.source.origins import returned
from tfnbhelper.source.refs import Ref

ONLY_IN_A_GRAPH = True
_OTHER_DTYPE = r"'(\w+)' has dtype (\w+) in the main branch, but dtype (\w+) in the else branch"
_OTHER_FORM = (
    r"'(\w+)' must (?:also be initialized|have the same nested structure) in the|return statement must also"
    r"|must have the same number, type, and overall structure"
)
_RESULT = "retval_"  # AutoGraph's name for it


def _integers_given(name: str, function: Ref) -> list[Ref]:
    assigned = [step.value for step in function.walk(ast.Assign) if name in effects_of(step.node).binds]
    values = returned(function) if name == _RESULT else assigned
    return [value for value in values if value and type(value.literal) is int]


def find(case: Case) -> Finding | None:
    typed = case.match_message(_OTHER_DTYPE)
    said = typed or case.match_message(_OTHER_FORM)
    if not said:
        return None
    name = say("the result") if said[1] in (None, _RESULT) else said[1]
    if not typed:
        summary = say(
            "In a graph both branches must give {name} a value of the same form, and here they do not.", name=name
        )
        return Finding(summary, case.site)
    summary = say(
        "One branch makes {name} {first} and the other {second}, but in a graph they must agree.",
        name=name,
        first=typed[2],
        second=typed[3],
    )
    integers = _integers_given(typed[1], case.site.scope) if case.site and "float32" in typed.groups() else []
    changes = [edit for integer in integers for edit in edits.replace(integer, f"{integer.literal}.0")]
    plan = cure(say("Make both {dtype}", dtype="float32"), changes)
    return Finding(summary, next(iter(integers), case.site), fixes=[plan])
