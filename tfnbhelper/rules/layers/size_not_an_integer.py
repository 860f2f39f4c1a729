"""A size is a float, because it comes from a division.

In Python 3, `/` gives a float even where it comes out even. Units, filters and shapes must be integers, which `//`
gives.

Advice: Divide with //, or convert with int().

Before:
    Dense(width / 2)
After:
    Dense(width // 2)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.sizes import shape_items
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref

_SAID = (
    r"(?i)(to be|expected|must be) (an? |a positive |a tuple of \d+ )?int|invalid dimension '\d+\.\d+'"
    r"|attr 'T(shape)?' of float|parameter 'shape' has DataType float|'float' object cannot be interpreted"
    r"|Cannot convert .{0,60}\d\.\d.{0,60} to (a shape|EagerTensor of dtype int)"
)
_SHAPED = ("zeros", "ones", "normal", "uniform", "Input", "Reshape")


def _sizes(call: Ref) -> list[Ref]:
    if call.last_identifier == "reshape":
        return shape_items(call.arg(1, "shape"))
    if call.last_identifier in _SHAPED:
        return shape_items(call.arg(0, "shape", "target_shape"))
    if call.last_identifier.endswith(("Dense", "LSTM", "GRU", "RNN", "Embedding", "1D", "2D", "3D", "Transpose")):
        return [*call.args[:2], *filter(None, [call.arg(None, "units", "filters", "output_dim")])]
    return []


def _divisions(case: Case, call: Ref) -> list[Ref]:
    floats = [size for size in _sizes(call) if case.kind(size) == "number" and case.integer(size) is None]
    return [ref for size in floats for ref in lineage(size) if isinstance(getattr(ref.node, "op", None), ast.Div)]


def find(case: Case) -> Finding | None:
    if not case.evidence.in_framework or not case.match_message(_SAID):
        return None
    ours = [call for call in case.relevant_nodes(ast.Call) if case.is_from(call, "tensorflow", "keras", "tf_keras")]
    failing = [ref for call in case.calls() or ours for ref in _divisions(case, call)]
    failing = failing or [ref for call in case.calls_behind() if call in ours for ref in _divisions(case, call)]
    if not failing:
        return None
    changes = []
    for ref in dict.fromkeys([*failing, *(ref for call in ours for ref in _divisions(case, call))]):
        slash = ref.unit.text.index("/", (ref.child("left") or ref).span[1])
        changes.append(Edit(ref.unit.key, slash, slash + 1, "//"))
    value = case.value(failing[0])
    cost = None if value and (value.number or 0.5) % 1 == 0 else "A remainder is rounded down."
    summary = say("{size} is a float, but a size must be an integer.", size=failing[0])
    return Finding(summary, failing[0], fixes=[fix("Divide with //", changes, cost)])
