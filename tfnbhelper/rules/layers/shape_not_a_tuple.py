"""An input shape is a plain number instead of a tuple.

Brackets alone make no tuple: `(113)` is the number 113. It takes a comma, `(113,)`. Keras 2 let the number
through, and Keras 3 does not.

Advice: Write the shape as a tuple, with a comma: (n,).

Before:
    inputs = keras.Input((113))

After:
    inputs = keras.Input((113,))
"""

from __future__ import annotations

import ast

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref


def _shape_argument(call: Ref) -> Ref | None:
    own = call.last_identifier in ("Input", "InputLayer", "Reshape")
    return call.arg(0 if own else None, "input_shape", *(("shape", "target_shape") if own else ()))


def _with_comma(shape: Ref) -> list[Edit]:
    start, end = shape.span
    before, after = shape.unit.text[:start].rstrip(), shape.unit.text[end:].lstrip()
    bracketed = after.startswith(")") and before.endswith("(") and before[:-1].rstrip().endswith(("(", "="))
    return edits.wrap(shape, "", ",") if bracketed else edits.wrap(shape, "(", ",)")


def find(case: Case) -> Finding | None:
    if (
        not case.match_message(r"Cannot convert '\d+' to a shape|^'int' object is not iterable")
        or not case.evidence.in_framework
    ):
        return None
    shapes = [shape for call in case.relevant_nodes(ast.Call) if (shape := _shape_argument(call))]
    numbers = [shape for shape in shapes if case.integer(shape) is not None]
    failing = [_shape_argument(call) for call in case.calls()]
    shape = next((s for s in failing if s and case.integer(s) is not None), next(iter(numbers), None))
    if not shape:
        return None
    summary = say(
        "The shape {shape} is just the number {number}; Keras needs a tuple, ({shape},).",
        shape=shape,
        number=case.integer(shape),
    )
    changes = [edit for ref in dict.fromkeys([shape, *numbers]) for edit in _with_comma(ref)]
    return Finding(summary, shape, fixes=[fix("Add the comma", changes)])
