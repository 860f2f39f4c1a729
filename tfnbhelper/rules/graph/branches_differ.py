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
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.effects import effects_of


def find(case: Case) -> Finding | None:
    typed = case.match_message(r"'(\w+)' has dtype (\w+) in the main branch, but dtype (\w+) in the else branch")
    said = typed or case.match_message(
        r"'(\w+)' must (?:also be initialized|have the same nested structure) in the|(return) statement must also"
        r"|must have the same number, type, and overall structure"
    )
    if not said:
        return None
    branch = case.site.statement if case.site else None
    name = said[1] if said[1] and said[1] != "retval_" else "the result"
    if not typed:
        return Finding(
            say("In a graph both branches must give {name} a value of the same form, and here they do not.", name=name),
            branch,
        )
    summary = say(
        "One branch makes {name} {first} and the other {second}, but in a graph they must agree.",
        name=name,
        first=typed[2],
        second=typed[3],
    )
    wanted = next((d for d in ("float32", "float64", "int64") if d in typed.groups()), typed[2])
    if not branch:
        return Finding(summary, None)
    main = branch.children("body")
    wrong_side = (
        main if typed[2] != wanted else [r for r in branch.scope.walk(ast.stmt) if not any(m.contains(r) for m in main)]
    )
    setters = [r for block in wrong_side for r in block.walk(ast.Return if said[1] == "retval_" else ast.Assign)]
    values = [
        v
        for r in dict.fromkeys(setters)
        if (v := r.child("value")) and (said[1] == "retval_" or name in effects_of(r.node).binds)
    ]
    values = values[:1] if typed[2] == wanted and said[1] != "retval_" and not branch.children("orelse") else values
    changes = []
    for value in (v for v in values if not (typed[2] == wanted and any(m.contains(v) for m in main))):
        plain = type(value.literal) is int and wanted == "float32"
        changes += (
            edits.replace(value, f"{value.text}.0")
            if plain
            else edits.fill(value, f"{case.tf}.cast({{}}, {case.tf}.{wanted})")
        )
    return Finding(summary, next(iter(values), branch), fixes=[fix(say("Make both {dtype}", dtype=wanted), changes)])
