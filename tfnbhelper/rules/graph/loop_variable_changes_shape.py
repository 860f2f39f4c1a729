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

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.tracing import graph_loop
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    said = case.match_message(
        r"['\"`]([^'\"`\n]+)['\"`] (?:has"
        r"|enters the loop with) shape (\(.*?\))(?: before the loop)?, but (?:has )?shape (\(.*?\)) after one iteration"
    )
    if not said:
        return None
    name = said[1]
    before, after = (next(iter(shapes_in(text)), ()) for text in said.groups()[1:])
    summary = say(
        "{name} grows from {before} to {after} in one pass of a graph loop, whose variables must keep their shape.",
        name=name,
        before=before,
        after=after,
    )
    shown = compare(tensor(f"{name} before", before), tensor(f"{name} after one pass", after), "this size changes")
    loop = graph_loop(case.site and case.site.statement)
    stores = [r for r in loop.walk(ast.Name) if r.name == name and r.is_store] if loop else []
    if not loop or not stores:
        return Finding(summary, case.site, shown)
    loose = [a if a == b else None for a, b in zip(before, after, strict=True)] if len(before) == len(after) else None
    invariant = f"({name}, {case.tf}.TensorShape({loose}))"
    options = next(iter(loop.children("body")[0].calls("set_loop_options")), None)
    listed = options.arg(None, "shape_invariants") if options else None
    if listed and listed.items:
        changes = edits.wrap(listed.items[0], invariant + ", ", "")
    elif options:
        changes = edits.set_argument(options, "shape_invariants", f"[{invariant}]")
    else:
        line = f"{case.tf}.autograph.experimental.set_loop_options(shape_invariants=[{invariant}])"
        changes = edits.insert_before(loop.children("body")[0], line)
    return Finding(summary, stores[0], shown, [fix("Tell the loop which size may change", changes)])
