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

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Basis, Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref

_METHODS = {ast.Add: "assign_add", ast.Sub: "assign_sub"}
_LOST = r"\(None\)|'NoneType'|None values not supported|Tensor' object has no attribute '(assign|_unique_id|_in_graph)"


def _target(statement: Ref) -> Ref | None:
    """What a statement updates from its own value."""
    if isinstance(statement.node, ast.AugAssign):
        return statement.child("target")
    targets, value = statement.children("targets"), statement.child("value")
    updates = len(targets) == 1 and value and isinstance(value.node, ast.BinOp) and value.mentions(targets[0].text)
    return targets[0] if updates else None


def _in_place(statement: Ref) -> list[Edit]:
    target, value = _target(statement), statement.child("value")
    method = _METHODS.get(type(statement.node.op)) if isinstance(statement.node, ast.AugAssign) else "assign"
    return edits.replace(statement, f"{target.text}.{method}({value.text})") if target and value and method else []


def find(case: Case) -> Finding | None:
    refused = case.match_message(r"`variable [-+*/]= value` with `tf.Variable`s is not supported")
    site = case.site.statement if case.site else None
    if not site or not (refused or case.match_message(_LOST)):
        return None
    names = {ref.text for ref in case.backward_slice if ref.name} if not refused else set()
    made = {
        t.text
        for call in case.relevant_nodes(ast.Call)
        if call.last_identifier == "Variable"
        for t in call.parent.children("targets")
    }
    updates = [s for s in site.scope.walk(ast.Assign, ast.AugAssign) if (t := _target(s)) and t.text in made]
    lost = [s for s in updates if (t := _target(s)) and t.text in names]
    lost = [s for s in lost if (t := _target(s)) and (value := case.variable(t.text)) and value.kind == "tensor"]
    first = site if refused else next(iter(lost), None)
    if not first:
        return None
    sentence = "{statement} replaces the variable {name} with a plain tensor."
    if refused:
        sentence = "{name} is a variable, which is changed with assign_add or assign_sub, not with an operator."
    changes = [edit for statement in dict.fromkeys([first, *updates]) for edit in _in_place(statement)]
    return Finding(
        say(sentence, statement=first, name=_target(first)),
        first,
        fixes=[fix("Change it in place", changes)],
        basis=Basis.STATE,
    )
