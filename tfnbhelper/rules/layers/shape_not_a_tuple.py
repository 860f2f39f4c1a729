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

import re

from tfnbhelper.library.calls import argument, is_class
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, cure, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref


def _with_comma(shape: Ref) -> list[Edit]:
    start, end = shape.span
    is_bracketed = re.search(r"[(=]\s*\(\s*$", shape.unit.text[:start]) and re.match(r"\s*\)", shape.unit.text[end:])
    return edits.wrap(shape, "", ",") if is_bracketed else edits.wrap(shape, "(", ",)")


@when_said(r"Cannot convert '\d+' to a shape|^'int' object is not iterable", in_framework=True)
def find(case: Case, said: Said) -> Finding | None:
    calls = [call for call in (*case.calls(), *case.all_calls()) if is_class(call)]
    shapes = dict.fromkeys(argument(call, "input_shape", "shape", "target_shape") for call in calls)
    numbers = [shape for shape in shapes if shape and case.integer(shape) is not None]
    if not numbers:
        return None
    summary = say(
        "The shape {shape} is just the number {number}; Keras needs a tuple, ({shape},).",
        shape=numbers[0],
        number=case.integer(numbers[0]),
    )
    changes = [edit for shape in numbers for edit in _with_comma(shape)]
    return Finding(summary, numbers[0], fixes=[cure(say("Add the comma"), changes)])
