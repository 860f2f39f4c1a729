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
from tfnbhelper.library.calls import argument, calls_in, is_call, is_named
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, fix, tensor, when_said
from tfnbhelper.rules.graph_mode import graph_loop, run_eagerly
from tfnbhelper.source import edits
from tfnbhelper.source.origins import callee, resolve
from tfnbhelper.source.refs import Ref

ONLY_IN_A_GRAPH = True


def _as_tensor_array(case: Case, rows: Ref, dtype: str) -> list[Edit]:
    name = rows.text
    start = resolve(rows)
    if not rows.name or start.text != "[]" or start.scope != rows.scope:
        return []
    changes = edits.replace(start, f"{case.tf}.TensorArray({case.tf}.{dtype}, size=0, dynamic_size=True)")
    for use in rows.scope.walk(ast.Name):
        if use.name != name or use.is_store or resolve(use) != start:
            continue
        holder = use.parent
        if is_named(holder, ".append"):
            changes += edits.replace(holder, f"{name} = {name}.write")
            changes += edits.wrap(holder.parent.args, f"{name}.size(), ", "")
        elif not is_call(holder, "stack", "concat"):
            changes += edits.wrap(use, "", ".stack()")
        elif case.integer(argument(holder, "axis")):
            return []
        else:
            changes += edits.replace(holder, f"{name}.{holder.word}()")
    return changes


@when_said(r"while/\S+ shape=(\(.*?\)|<unknown>)[, ]+dtype=(\w+)")
def find(case: Case, said: Said) -> Finding | None:
    if not case.match_message("out of scope|cannot be accessed here") or not case.site:
        return None
    scopes = [site.function for site in reversed(case.sites)] + [callee(call) for call in case.calls()]
    appends = [call for scope in scopes if scope for call in calls_in(scope, ".append") if graph_loop(call)]
    if not appends:
        return None
    append = next((call for call in appends if case.site.statement.mentions(call.owner.text)), appends[0])
    summary = say(
        "{name} is a Python list, so the tensors appended to it inside a graph loop cannot be used after the loop.",
        name=append.owner,
    )
    shown = [tensor(item, shape) for item in append.args for shape in shapes_in(said[1])]
    changes = _as_tensor_array(case, append.owner, said[2])
    collect = fix(say("Collect them in a TensorArray"), changes, does=Action.REPLACE_CALL)
    return Finding(summary, append, shown, [collect, run_eagerly(case)])
