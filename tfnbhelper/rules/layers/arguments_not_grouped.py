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

from tfnbhelper.library.calls import is_call
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import MERGES
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def _brackets(case: Case, call: Ref) -> str | None:
    """The brackets that a call's arguments lack."""
    if len(call.args) < 2:
        return None
    if is_call(call, "Sequential") and all(is_call(resolve(ref), "keras.layers.*") for ref in call.args):
        return "[]"
    if not all(map(case.shape, call.args)):
        return None
    if is_call(resolve(call.func), *MERGES) or is_call(call, *map(str.lower, MERGES)):
        return "[]"
    return "()" if is_call(call, "from_tensor_slices") else None


def find(case: Case) -> Finding | None:
    if not case.in_framework and not case.match_message("positional arguments"):
        return None
    for call in case.calls():
        if brackets := _brackets(case, call):
            group = say("list") if brackets == "[]" else say("tuple")
            summary = say("{call} takes these in one {group}, not as separate arguments.", call=call.func, group=group)
            changes = edits.bracket(call.args, brackets)
            return Finding(summary, call, fixes=[cure(say("Add the brackets"), changes)])
    for made in [*case.calls(), *map(resolve, case.candidates(ast.Name))]:
        if is_call(made, *MERGES) and len(made.args) == 1 and len(made.args[0].items) > 1 and not made.is_called:
            summary = say("{made} gives the tensors to the layer's class; the layer must be called on them.", made=made)
            changes = edits.remove_item(made.args[0]) + edits.wrap(made, "", f"({made.args[0].text})")
            return Finding(summary, made, fixes=[cure(say("Make the layer, then call it"), changes)])
    return None
