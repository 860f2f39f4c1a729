"""Every pass of a loop writes to the same place of a TensorArray.

The index is set before the loop and never advanced, so each value replaces the one before, and the array
ends with a single element.

Advice: Advance the index in each pass.

Before:
    k = 0
    for i in tf.range(n):
        rows = rows.write(k, x[i])

After:
    k = 0
    for i in tf.range(n):
        rows = rows.write(k, x[i])
        k += 1
"""

from __future__ import annotations

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.rules.graph_mode import graph_loop
from tfnbhelper.rules.tensor_arrays import writes_behind
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits
from tfnbhelper.source.effects import effects_of
from tfnbhelper.source.origins import resolve

ONLY_IN_A_GRAPH = True


def find(case: Case) -> Finding | None:
    for write in writes_behind(case):
        loop = graph_loop(write)
        index = argument(write, "index")
        if not loop or not index or write.is_dropped:
            continue
        if not isinstance(resolve(index).literal, int) or index.name in effects_of(loop.node).binds:
            continue
        summary = say(
            "The index {index} never advances, so every pass overwrites the same element of {array}.",
            index=index,
            array=write.owner,
        )
        changes = edits.insert_after(write, f"{index.name} += 1") if index.name else []
        plan = cure(say("Advance the index"), changes)
        return Finding(summary, write, involved(case)[:3], [plan])
    return None
