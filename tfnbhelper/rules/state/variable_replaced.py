"""A `tf.Variable` is updated with `=` or `-=`, which does not change it.

`w = w - step` gives the name to a plain tensor, which no tape follows and which has no `assign`. A variable is changed
in place with `assign`, `assign_add` and `assign_sub`.

Advice: Change it with assign or assign_sub.

Before:
    w = w - rate * gradient
After:
    w.assign(w - rate * gradient)
"""

from __future__ import annotations

import ast

from tfnbhelper._walks import first_of
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Basis, Finding, cure
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref

_REFUSED = r"`variable [-+*/]= value` with `tf.Variable`s is not supported"
_LOST = r"\(None\)|'NoneType'|None values not supported|Tensor' object has no attribute '(assign|_unique_id|_in_graph)"
_METHODS: dict[type, str] = {ast.Add: "assign_add", ast.Sub: "assign_sub"}


def _in_place(target: Ref) -> list[Edit]:
    """If `target` is updated from its own value."""
    update, value = target.parent, target.parent.value
    if not target.is_store or not value or update.targets[1:]:
        return []
    method = "assign" if isinstance(value.node, ast.BinOp) and value.mentions(target.text) else None
    if isinstance(update.node, ast.AugAssign):
        method = _METHODS.get(type(update.node.op))
    return edits.replace(update, f"{target.text}.{method}({value.text})") if method else []


def _is_lost(case: Case, name: str) -> bool:
    value = case.variable(name)
    return bool(value and value.kind == "tensor") and any(ref.name == name for ref in case.backward_slice)


def find(case: Case) -> Finding | None:
    is_refused = case.match_message(_REFUSED)
    site = case.site
    if not site or not (is_refused or case.match_message(_LOST)):
        return None
    made = case.all_calls("Variable")
    variables = {target.text for call in made for target in call.parent.targets}
    updated = [ref for ref in site.scope.walk(ast.Name, ast.Attribute) if ref.text in variables and _in_place(ref)]
    lost = first_of(ref for ref in updated if _is_lost(case, ref.text))
    first = site.statement.child("target") if is_refused else lost
    if not first:
        return None
    summary = say("{statement} replaces the variable {name} with a plain tensor.", statement=first.parent, name=first)
    if is_refused:
        summary = say(
            "{name} is a variable, which is changed with assign_add or assign_sub, not with an operator.", name=first
        )
    changes = [edit for target in dict.fromkeys([first, *updated]) for edit in _in_place(target)]
    plan = cure(say("Change it in place"), changes)
    return Finding(summary, first, fixes=[plan], basis=Basis.STATE)
