"""Things that belong in one list or tuple are given as separate arguments, or to the wrong call.

`Sequential` takes one list of layers, a merge layer is called on one list of tensors, and `from_tensor_slices` takes
one tuple of arrays.

Advice: Put them in one list, and call the layer on it.

Before:
    merged = Concatenate()(left, right)
After:
    merged = Concatenate()([left, right])
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import dotted_name, resolve
from tfnbhelper.source.refs import Ref

_MERGES = ("Concatenate", "Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum")


def _is_layer(ref: Ref) -> bool:
    made = resolve(ref)
    return made.is_call and (".layers." in dotted_name(made) or made.last_identifier == "Input")


def _brackets(case: Case, call: Ref) -> str | None:
    """The brackets that a call's arguments lack."""
    func = resolve(call.child("func") or call)
    if len(call.args) < 2 or call.args[0].items or any(isinstance(arg.node, ast.Starred) for arg in call.args):
        return None
    if call.last_identifier == "Sequential" and all(map(_is_layer, call.args)):
        return "[]"
    tensors = all((value := case.value(arg)) and value.is_tensor and value.rank for arg in call.args)
    if call.last_identifier == "from_tensor_slices" and tensors:
        return "()"
    merges = (func.is_call and func.last_identifier in _MERGES) or (
        call.last_identifier.title() in _MERGES and ".layers." in dotted_name(call)
    )
    return "[]" if merges and tensors else None


def _given_to_the_class(case: Case) -> Finding | None:
    refs = [*case.candidates(ast.Call), *map(resolve, case.candidates(ast.Name))]
    for made in (
        ref for ref in refs if ref.is_call and ref.last_identifier in _MERGES and ".layers." in dotted_name(ref)
    ):
        if made.args and len(made.args[0].items) > 1 and made.parent.child("func") != made:
            summary = say("{made} gives the tensors to the layer's class; the layer must be called on them.", made=made)
            settings = ", ".join(ref.parent.text for ref in made.keywords.values())
            code = f"{(made.child('func') or made).text}({settings})({made.args[0].text})"
            changes = edits.replace(made, code) if len(made.args) == 1 else []
            return Finding(summary, made, fixes=[fix("Make the layer, then call it", changes)])
    return None


def find(case: Case) -> Finding | None:
    if not case.evidence.in_framework and not case.match_message("positional arguments"):
        return None
    for call in case.calls():
        if brackets := _brackets(case, call):
            summary = say(
                "{call} takes these in one {group}, not as separate arguments.",
                call=call.child("func"),
                group="list" if brackets == "[]" else "tuple",
            )
            changes = edits.wrap(call.args[0], brackets[0], "") + edits.wrap(call.args[-1], "", brackets[1])
            return Finding(summary, call, fixes=[fix("Add the brackets", changes)])
    return _given_to_the_class(case)
