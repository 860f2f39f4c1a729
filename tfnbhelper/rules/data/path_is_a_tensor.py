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

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.tracing import in_map
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits

_SAID = (
    r"Tensor' object has no attribute '(split|lower|upper|strip|replace|decode|startswith|endswith|read|seek)'"
    r"|expected (str, bytes or os.PathLike|string or bytes-like) object.{0,80}Tensor"
)
_SAME_IN_TF = {"split": (0, 1), "lower": (0,), "upper": (0,), "strip": (0,)}  # by their numbers of arguments


def find(case: Case) -> Finding | None:
    said = case.match_message(_SAID)
    if not said or not in_map(case):
        return None
    strings = [
        ref
        for ref in case.in_statement(ast.Name)
        if (v := case.value(ref)) and (v.kind, v.dtype) == ("symbolic", "string")
    ]
    summary = say(
        "Inside Dataset.map, {name} is a symbolic tensor and not a Python string.",
        name=next(iter(strings), "the element"),
    )
    changes: list[Edit] = []
    for call in case.in_statement(ast.Call) if said[1] in _SAME_IN_TF else []:
        if call.receiver and len(call.args) in _SAME_IN_TF.get(call.last_identifier, ()) and not call.keywords:
            if any(call.receiver.contains(name) for name in strings):
                rest = "".join(f", {argument.text}" for argument in call.args) + ")"
                changes = edits.wrap(call.receiver, f"{case.tf}.strings.{call.last_identifier}(", "") + changes
                changes += [Edit(call.unit.key, call.receiver.span[1], call.span[1], rest)]
    return Finding(summary, case.site, fixes=[fix("Use tf.strings", changes)])
