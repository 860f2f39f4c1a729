"""A tensor made inside a graph is kept in a Python variable and used outside.

`total += x` in a `tf.function` binds the name to a symbolic tensor, once, while tracing. It has no value outside
the graph. State that outlives a call must be a `tf.Variable`, changed with `assign` or `assign_add`.

Advice: Return the tensor from the function, or keep its value in a tf.Variable.

Before:
    self.total = tf.constant(0.0)
    self.total += tf.reduce_sum(errors)

After:
    self.total = tf.Variable(0.0)
    self.total.assign_add(tf.reduce_sum(errors))
"""

from __future__ import annotations

import ast
import re

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import local_scope
from tfnbhelper.source.refs import Ref, ref_on_line


def _leaking_stores(case: Case) -> list[Ref]:
    """The stores to attributes and globals in the function where the tensor was made."""
    places = re.findall(r'File "([^"\n]+)", line (\d+), in (\S+)', case.message.partition("was defined here")[2])
    located = [place for file, line, name in places if (place := case.history.locate(file, int(line), name))]
    made = ref_on_line(case.history, *located[-1]) if located else None
    functions = [r.function for place in reversed(located) if (r := ref_on_line(case.history, *place)) and r.function]
    for function in functions if made else []:
        shared = {name for node in ast.walk(function.node) if isinstance(node, ast.Global) for name in node.names}
        stores = [r for r in function.walk(ast.Attribute, ast.Name) if r.is_store and (not r.name or r.name in shared)]
        appends = [
            call for call in function.calls("append") if call.receiver and not local_scope(call, call.receiver.text)
        ]
        if stores or appends:
            return stores or appends
    return []


def _as_variable(case: Case, store: Ref) -> list[Edit]:
    statement, owner = store.parent, store.enclosing(ast.ClassDef)
    starts = [
        r
        for scope in ([owner] if owner and not store.name else case.relevant_statements)
        for r in scope.walk(type(store.node))
        if r.is_store and r.text == store.text and r.function != store.function
    ]
    value = statement.child("value")
    if not starts or not value or not (first := starts[0].parent.child("value")):
        return []
    method = {ast.Add: "assign_add", ast.Sub: "assign_sub"}.get(type(getattr(statement.node, "op", None)))  # type: ignore[arg-type]
    if isinstance(statement.node, ast.AugAssign) and not method:
        return []
    changes = edits.replace(statement, f"{store.text}.{method or 'assign'}({value.text})")
    if first.last_identifier == "constant" and first.receiver:
        changes += edits.rename(first, "Variable")
    elif first.last_identifier != "Variable":
        changes += edits.wrap(
            first, f"{case.tf}.Variable(", ', dtype="float32")' if type(first.literal) is int else ")"
        )
    for reset in (r.parent for r in starts[1:] if r.function):
        changes += edits.replace(reset, f"{store.text}.assign({(reset.child('value') or reset).text})")
    return changes


def find(case: Case) -> Finding | None:
    if not case.match_message(r"is out of scope and cannot be used here|is being passed\s+a \"Graph\" tensor"):
        return None
    stores = _leaking_stores(case)
    if not stores:
        return Finding("A tensor that was made inside a graph is used outside it, where it has no value.", case.site)
    kept = stores[0].receiver if stores[0].is_call else stores[0]
    summary = say("{name} keeps a symbolic tensor from inside a tf.function, which has no value outside it.", name=kept)
    changes = [edit for store in stores if not store.is_call for edit in _as_variable(case, store)]
    return Finding(summary, stores[0], fixes=[fix("Keep the state in variables", changes)])
