"""The inputs have one column more than the model takes, and that column is the target.

A model that is given its target learns to copy it, and is of no use on new data. So the column must go; the model
must not be widened for it.

Advice: Drop the target's column from the inputs.

Before:
    model.fit(table.values, table["label"])

After:
    model.fit(table.drop(columns="label").values, table["label"])
"""

from __future__ import annotations

import ast

from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.inputs import input_mismatch
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import ref_of

PRIORITY = 2


def _target_names(case: Case) -> list[object]:
    """The columns that the code takes as the labels of some training."""
    cells = [unit for unit in case.history.cells if ".fit(" in unit.text]
    fits = [call for unit in cells for s in unit.statements for call in ref_of(case.history, s).calls("fit")]
    behind = [ref for call in fits if (labels := call.arg(1, "y")) for ref in lineage(labels)]
    keys = (resolve(key).literal for ref in behind if (key := ref.child("slice")))
    return [key for key in keys if isinstance(key, str)]


def find(case: Case) -> Finding | None:
    fed = input_mismatch(case)
    if not fed or not fed.data.ref or len(fed.has) != 2 or len(fed.wants) != 2 or fed.has[1] != (fed.wants[1] or 0) + 1:
        return None
    for ref in reversed(lineage(fed.data.ref)):
        columns = value.column_names if (value := case.value(ref)) and ref.name else []
        target = next((name for name in _target_names(case) if name in columns), None)
        is_whole = not isinstance(ref.parent.node, ast.Subscript) and ref.parent.last_identifier != "drop"
        if target and len(columns) == fed.has[1] and is_whole:
            summary = fed.say(
                "{data} is {has}, but {model} takes {wants}: the target {target!r} is still among its columns.",
                target=target,
            )
            dropped = fix(f"Drop the column {target!r}", edits.wrap(ref, "", f".drop(columns={target!r})"))
            return Finding(summary, ref, fed.tensors(), [dropped])
    return None
