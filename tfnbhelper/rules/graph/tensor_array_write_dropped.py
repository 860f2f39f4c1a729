"""The result of `TensorArray.write` is thrown away.

In a graph, `write` returns the updated array and leaves the old one as it was. Eager code changes it in
place, so the slip shows only under `tf.function`, as an empty result.

Advice: Assign the result of write to the array's name.

Before:
    rows.write(i, row)

After:
    rows = rows.write(i, row)
"""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.tensor_arrays import dropped, writes_behind
from tfnbhelper.rules.unknown import involved

ONLY_IN_A_GRAPH = True


def find(case: Case) -> Finding | None:
    found = dropped(writes_behind(case))
    return found and replace(found, tensors=involved(case)[:3])
