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

from tfnbhelper.library.calls import is_call
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, run_data
from tfnbhelper.rules.finding import Finding, cure, tensor, tensor_of
from tfnbhelper.rules.graph_mode import in_map
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref

_BY_THE_MODEL = r"expects? \d+ (named )?input|different structures|[Tt]he structure of|number of values in `y_true`"
_BY_THE_PIPELINE = (
    r"Unsupported return value from function|Invalid `?output_signature|`output_signature` must contain"
    r"|yielded an element that did not match the expected structure"
    r"|Tensors in list passed to 'values' of 'Pack'|Shapes must be equal rank|Shapes of all inputs must match"
)


def _is_refused(case: Case, data: Data | None) -> bool:
    if case.match_message(_BY_THE_MODEL) and data and (data.is_dataset or not data.whole):
        return True
    return bool(case.match_message(_BY_THE_PIPELINE) and (data or in_map(case)))


def _is_element(ref: Ref) -> bool:
    """Whether a list is the inputs or the targets of a dataset's element."""
    pair = ref.parent if isinstance(ref.parent.node, ast.Tuple) else ref
    is_result = isinstance(pair.parent.node, (ast.Return, ast.Yield, ast.Lambda))
    return is_result or is_call(pair.parent, "from_tensor_slices")


def find(case: Case) -> Finding | None:
    data = run_data(case, "x")
    root = data.ref if data else case.site
    if not root or not _is_refused(case, data):
        return None
    lists = [ref for ref in lineage(root) if isinstance(ref.node, ast.List) and ref.items[1:] and _is_element(ref)]
    if not lists:
        return None
    summary = say(
        "tf.data packs the list {items} into one tensor, but the model needs {count} separate ones; use a tuple.",
        items=lists[0],
        count=len(lists[0].items),
    )
    shown = [tensor_of(data)] if data else []
    if case.run:
        shown += map(tensor, case.run.model.input_names, case.run.model.inputs)
    changes = edits.as_tuple(lists)
    return Finding(summary, lists[0], shown, [cure(say("Return tuples"), changes)])
