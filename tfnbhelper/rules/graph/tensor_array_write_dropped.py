"""The result of `TensorArray.write` is thrown away.

In a graph, `write` returns the updated array and leaves the old one as it was. Eager code changes it in
place, so the slip shows only under `tf.function`, as an empty result.

Before:
    rows.write(i, row)

After:
    rows = rows.write(i, row)
"""

from __future__ import annotations

import ast

from tfnbhelper.rules.case import Case
from tfnbhelper.rules.finding import Finding, fix, say
from tfnbhelper.rules.shared.tensor_arrays import writes_behind
from tfnbhelper.rules.shared.unknown import involved
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref


def dropped(writes: list[Ref]) -> Finding | None:
    lost = [(write, write.receiver) for write in writes if isinstance(write.parent.node, ast.Expr) and write.receiver]
    if not lost:
        return None
    summary = say("The result of {name}.write is thrown away, so in a graph {name} stays empty.", name=lost[0][1])
    changes = [edit for write, array in lost for edit in edits.wrap(write, f"{array.text} = ", "")]
    return Finding(summary, lost[0][0], fixes=[fix("Keep the result of write", changes)])


def find(case: Case) -> Finding | None:
    found = dropped(writes_behind(case))
    return found and Finding(found.summary, found.origin, involved(case)[:3], found.fixes)
