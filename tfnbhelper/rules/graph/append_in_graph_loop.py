"""A tensor is appended to a Python list inside a graph loop.

A loop over `tf.range` or a tensor is traced once, as a graph of its own. The list gets one symbolic tensor,
which cannot be used outside that loop. A `tf.TensorArray` collects a value on every pass.

Advice: Collect the results in a tf.TensorArray.

Before:
    rows = []
    for i in tf.range(n):
        rows.append(x[i])
    return tf.stack(rows)

After:
    rows = tf.TensorArray(x.dtype, size=0, dynamic_size=True)
    for i in tf.range(n):
        rows = rows.write(rows.size(), x[i])
    return rows.stack()
"""

from __future__ import annotations

import ast

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.tracing import graph_loop, run_eagerly
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import callee, definition
from tfnbhelper.source.refs import Ref


def _as_tensor_array(case: Case, append: Ref, name: str, dtype: str) -> list[Edit]:
    found, function = definition(append, name), append.function
    if not found or not found.value or found.value.text != "[]" or not function or not function.contains(found.value):
        return []
    changes = edits.replace(found.value, f"{case.tf}.TensorArray({case.tf}.{dtype}, size=0, dynamic_size=True)")
    for use in function.walk(ast.Name):
        holder = use.parent.parent if use.parent.last_identifier == "append" else use.parent
        if use.name != name or use == found.target:
            continue
        along_first = holder.is_call and case.integer(holder.arg(1, "axis")) in (0, None)
        if holder.last_identifier == "append" and holder.args:
            changes += edits.replace(holder, f"{name} = {name}.write({name}.size(), {holder.args[0].text})")
        elif holder.last_identifier in ("stack", "concat", "convert_to_tensor") and along_first:
            changes += edits.replace(holder, f"{name}.{'concat' if holder.last_identifier == 'concat' else 'stack'}()")
        elif holder.last_identifier == "stack" and case.integer(holder.arg(1, "axis")) == 1:
            changes += edits.replace(holder, f"{case.tf}.experimental.numpy.moveaxis({name}.stack(), 0, 1)")
        elif holder.last_identifier in ("stack", "concat"):
            return []
        else:
            changes += edits.wrap(use, "", ".stack()")
    return changes


def find(case: Case) -> Finding | None:
    said = case.match_message(r"while/\S+ shape=(\(.*?\)|<unknown>)[, ]+dtype=(\w+)")
    site = case.site
    if not said or not case.match_message("out of scope|cannot be accessed here") or not site:
        return None
    scopes = [s.function for s in reversed(case.sites) if s.function]
    scopes += filter(None, map(callee, case.calls()))
    appends = [c for scope in scopes for c in scope.calls("append") if graph_loop(c) and c.receiver]
    used = [c for c in appends if c.receiver and site.statement.mentions(c.receiver.text)] or appends
    if not used or not used[0].receiver:
        return None
    name = used[0].receiver.text
    summary = say(
        "{name} is a Python list, so the tensors appended to it inside a graph loop cannot be used after the loop.",
        name=name,
    )
    shown = [tensor(used[0].arg(0), Value("symbolic", next(iter(shapes_in(said[1])), None), said[2]))]
    collect = fix("Collect them in a TensorArray", _as_tensor_array(case, used[0], name, said[2]))
    return Finding(summary, used[0], shown, [collect, run_eagerly(case)])
