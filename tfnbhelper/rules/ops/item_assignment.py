"""A part of a tensor is assigned to, but tensors cannot be changed.

Make a changed copy instead. A `tf.Variable` can be changed in place, with `assign`. Outside a graph and a tape a
NumPy copy is the simplest way; no gradient flows through it.

Advice: Build a new tensor with tf.where or tf.tensor_scatter_nd_update, or work on .numpy().

Before:
    scores[0] = 0.0

After:
    scores = scores.numpy()
    scores[0] = 0.0
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition, resolve

_SCATTER = """\
_places = {tf}.reshape({tf}.range({tf}.size({name})), {tf}.shape({name}))[{index}]
_values = {tf}.broadcast_to({tf}.cast({value}, {name}.dtype), {tf}.shape(_places))
_places, _values = {tf}.reshape(_places, [-1, 1]), {tf}.reshape(_values, [-1])
_flat = {tf}.tensor_scatter_nd_update({tf}.reshape({name}, [-1]), _places, _values)
{name} = {tf}.reshape(_flat, {tf}.shape({name}))"""


def find(case: Case) -> Finding | None:
    said = case.match_message(
        r"'[\w.]*?(EagerTensor|SymbolicTensor|Tensor|Variable)' object does not support item assignment"
    )
    if not said:
        return None
    statement = case.site.statement if case.site else None
    target = next((r for r in (statement.walk(ast.Subscript) if statement else []) if r.is_store), None)
    subject, index = (target.child("value"), target.child("slice")) if target else (None, None)
    sentence = (
        "{subject} is a variable, whose parts are set with assign, not with =."
        if said[1] == "Variable"
        else "{subject} is a tensor, and tensors cannot be changed in place."
    )
    summary = say(sentence, subject=subject or "This")
    value = statement.child("value") if statement else None
    if not statement or not target or not subject or not index or not value:
        return Finding(summary, case.site)
    shown, name = [tensor(subject, case.value(subject))], subject.text
    operator = statement.unit.text[target.span[1] : value.span[0]].strip(" (")[:-1]
    new = f"{target.text} {operator} {edits.operand(value)}" if operator else value.text
    masked = isinstance(resolve(index).node, ast.Compare)
    if masked:
        where = f"{case.tf}.where({index.text}, {case.tf}.cast({new}, {name}.dtype), {name})"
        code = f"{name}.assign({where})" if said[1] == "Variable" else f"{name} = {where}"
        return Finding(summary, target, shown, [fix("Choose with tf.where", edits.replace_statement(statement, code))])
    if said[1] == "Variable":
        full = f"{case.tf}.broadcast_to({case.tf}.cast({new}, {name}.dtype), {case.tf}.shape({target.text}))"
        return Finding(
            summary,
            target,
            shown,
            [fix("Use assign", edits.replace_statement(statement, f"{target.text}.assign({full})"))],
        )
    scattered = fix(
        "Build a changed copy",
        edits.replace_statement(statement, _SCATTER.format(tf=case.tf, name=name, index=index.text, value=new)),
    )
    taped = any(site.enclosing(ast.With) for site in case.sites) or bool(case.evidence.layer_calls)
    if said[1] != "EagerTensor" or taped or not subject.name:
        return Finding(summary, target, shown, [scattered])
    anchor, found = statement, definition(subject)
    while (loop := anchor.enclosing(ast.For, ast.While)) and not (found and loop.contains(found.target)):
        anchor = loop
    stores = [
        s
        for s in anchor.parent.children("body")
        if s.span >= anchor.span and any(r.is_store and r.text.startswith(name + "[") for r in s.walk(ast.Subscript))
    ]
    changes = edits.insert_before(anchor, f"{name} = {name}.numpy()") + edits.insert_after(
        (stores or [anchor])[-1], f"{name} = {case.tf}.convert_to_tensor({name})"
    )
    return Finding(
        summary, target, shown, [fix("Change a NumPy copy", changes, "No gradient flows through the copy."), scattered]
    )
