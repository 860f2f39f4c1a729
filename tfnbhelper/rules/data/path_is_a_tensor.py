"""Python's string or file functions are used on an element inside `Dataset.map`.

There a path or a text is a symbolic tensor, not a `str`. Use `tf.strings` and `tf.io`, or wrap the Python code in
`tf.numpy_function`, which hands it the bytes.

Advice: Use tf.strings and tf.io in the map function, or wrap it in tf.py_function.

Before:
    dataset.map(lambda path: path.split("/")[-2])
After:
    dataset.map(lambda path: tf.strings.split(path, "/")[-2])
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, when_said
from tfnbhelper.rules.graph_mode import in_map


@when_said(
    r"Tensor' object has no attribute '(?:split|lower|upper|strip|replace|decode|startswith|endswith|read|seek)'"
    r"|expected (str, bytes or os.PathLike|string or bytes-like) object.{0,80}Tensor"
)
def find(case: Case, said: Said) -> Finding | None:
    if not in_map(case):
        return None
    names = [ref for ref in case.in_statement(ast.Name) if case.facts(ref).dtype == "string"]
    summary = say(
        "Inside Dataset.map, {name} is a symbolic tensor and not a Python string.",
        name=next(iter(names), say("the element")),
    )
    return Finding(summary, case.site)
