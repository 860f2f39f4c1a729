"""A variable of a graph loop changes its shape from one pass to the next.

A graph loop is traced once, so its variables must keep their shapes, unless the loop is told which sizes
may vary. Growing a tensor with `tf.concat` is the usual cause.

Advice: Keep its shape the same in each pass, or declare it with shape_invariants.

Before:
    for i in tf.range(n):
        rows = tf.concat([rows, x[i : i + 1]], axis=0)

After:
    for i in tf.range(n):
        tf.autograph.experimental.set_loop_options(shape_invariants=[(rows, tf.TensorShape([None, 2]))])
        rows = tf.concat([rows, x[i : i + 1]], axis=0)
"""

from __future__ import annotations

import ast

from tfnbhelper.evidence.messages import shape_in
from tfnbhelper.library.calls import calls_in
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, cure, tensor, when_said
from tfnbhelper.rules.graph_mode import graph_loop
from tfnbhelper.source import edits

ONLY_IN_A_GRAPH = True


@when_said(
    r"['\"`]([^'\"`\n]+)['\"`] (?:has|enters the loop with) shape (\(.*?\))(?: before the loop)?"
    r", but (?:has )?shape (\(.*?\)) after one iteration"
)
def find(case: Case, said: Said) -> Finding:
    name = said[1]
    before, after = map(shape_in, said.group(2, 3))
    summary = say(
        "{name} grows from {before} to {after} in one pass of a graph loop, whose variables must keep their shape.",
        name=name,
        before=before,
        after=after,
    )
    first = say("{name} before", name=name)
    second = say("{name} after one pass", name=name)
    shown = compare(tensor(first, before), tensor(second, after), say("this size changes"))
    loop = graph_loop(case.site) if case.site else None
    stores = [ref for ref in loop.walk(ast.Name) if ref.name == name and ref.is_store] if loop else []
    if not loop or not stores:
        return Finding(summary, case.site, shown)
    if calls_in(loop, "set_loop_options"):  # a loop takes only one
        return Finding(summary, stores[0], shown)
    loose = [a if a == b else None for a, b in zip(before, after, strict=True)] if len(before) == len(after) else None
    line = f"{case.tf}.autograph.experimental.set_loop_options"
    line += f"(shape_invariants=[({name}, {case.tf}.TensorShape({loose}))])"
    changes = edits.insert_before(loop.children("body")[0], line)
    plan = cure(say("Tell the loop which size may change"), changes)
    return Finding(summary, stores[0], shown, [plan])
