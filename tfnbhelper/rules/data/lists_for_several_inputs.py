"""A dataset returns a list where the model needs a tuple.

tf.data treats a tuple as several tensors, but packs a Python list into one. So `[a, b]` reaches a model
with two inputs, or two outputs, as a single tensor with one more axis.

Advice: Group the inputs in a tuple: ((a, b), label).

Before:
    return [anchor, positive], label

After:
    return (anchor, positive), label
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.tracing import in_map
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref


def find(case: Case) -> Finding | None:
    data = run_data(case, "x")
    structure = case.match_message(
        r"expects? \d+ (named )?input|different structures|[Tt]he structure of|number of values in `y_true`"
    )
    packing = case.match_message(
        r"Unsupported return value from function|Invalid `?output_signature|`output_signature` must contain"
        r"|yielded an element that did not match the expected structure"
        r"|Tensors in list passed to 'values' of 'Pack'|Shapes must be equal rank|Shapes of all inputs must match"
    )
    if not (structure and data and (data.is_dataset or not data.whole)) and not (packing and (in_map(case) or data)):
        return None
    root = data.ref if data else case.site
    behind = lineage(root) if root else []
    lists = [ref for ref in behind if isinstance(ref.node, ast.List) and len(ref.items) > 1 and _is_element(ref)]
    if not lists:
        return None
    changes = [edit for ref in lists for edit in edits.as_tuple(ref)]
    model = case.run.model if case.run else None
    shown = [tensor(data.label, data.value)] if data else []
    shown += (
        [tensor(f"model input {name}", v) for name, v in zip(model.input_names, model.inputs, strict=False)]
        if model
        else []
    )
    summary = say(
        "tf.data packs the list {items} into one tensor, but the model needs {count} separate ones; use a tuple.",
        items=lists[0],
        count=len(lists[0].items),
    )
    return Finding(summary, lists[0], shown, [fix("Return tuples", changes)])


def _is_element(ref: Ref) -> bool:
    """Whether a list is the inputs or the targets of a dataset's element."""
    pair = ref.parent if isinstance(ref.parent.node, ast.Tuple) else ref
    return (
        isinstance(pair.parent.node, (ast.Return, ast.Yield, ast.Lambda))
        or pair.parent.last_identifier == "from_tensor_slices"
    )
