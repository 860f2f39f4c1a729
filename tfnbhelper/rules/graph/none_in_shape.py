"""A size that is only known at run time is used as a Python number.

In a graph, `x.shape` holds None for every size that may vary, such as the batch size. None cannot be part
of a shape argument or of arithmetic. `tf.shape(x)` gives the sizes at run time, and in a reshape -1 stands
for "whatever is left".

Advice: Take the size from tf.shape(x), or write -1 in a reshape.

Before:
    noise = tf.random.normal(mean.shape)

After:
    noise = tf.random.normal(tf.shape(mean))
"""

from __future__ import annotations

import ast

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.library.calls import is_call, is_named, operand
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.sizes import reshape_sizes
from tfnbhelper.rules.finding import Finding, cure, tensor
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

ONLY_IN_A_GRAPH = True
_SAID = (
    r"partially known TensorShape|None values not supported|Failed to convert (object|elements) of .{0,200}None"
    r"|Attempt to convert a value \(None\)|convert a value \(\(?\[?None"
)
_NONE_AS_NUMBER = (
    r"unsupported operand type.*NoneType|'NoneType' object cannot be interpreted as an integer"
    r"|int\(\) argument.*NoneType"
)


def _measured(ref: Ref) -> Ref | None:
    """The tensor `x` of `x.shape`, `x.get_shape().as_list()` or `K.int_shape(x)`."""
    if is_call(ref, ".as_list"):
        return _measured(ref.owner)
    if is_call(ref, ".get_shape", "int_shape"):
        return operand(ref)
    return ref.receiver if is_named(ref, ".shape") and not ref.is_call else None


def _holds_none(case: Case, ref: Ref, owner: Ref) -> bool:
    """Whether the sizes that are taken from a static shape may hold None."""
    size = case.value(ref.parent if isinstance(ref.parent.node, ast.Subscript) else ref)
    if size:
        return size.kind == "none" or None in (size.as_shape or ())
    return None in (case.shape(owner) or [None])


def _at_run_time(case: Case, ref: Ref, owner: Ref) -> list[Edit]:
    code = f"{case.tf}.shape({owner.text})"
    if any(target.items for target in ref.parent.targets):  # n, h, w = x.shape
        code = f"{case.tf}.unstack({code})"
    return edits.replace(ref, code)


def _static_shape(case: Case) -> Finding | None:
    function = case.site and case.site.function
    owners = {}
    for ref in case.backward_slice:
        owner = _measured(ref) if function and ref.function == function else None
        if owner and not _measured(ref.parent.parent) and _holds_none(case, ref, owner):
            owners[ref] = owner
    if not owners:
        return None
    first = next(iter(owners))
    summary = say(
        "While the graph is traced, {shape} holds None for a size that is only known at run time.", shape=first
    )
    changes = [edit for ref, owner in owners.items() for edit in _at_run_time(case, ref, owner)]
    plan = cure(say("Use the run-time shape"), changes)
    return Finding(summary, first, [mark(tensor(owners[first], case.value(owners[first])), 0)], [plan])


def _written_none(case: Case) -> Finding | None:
    nones = [ref for call in case.calls("reshape") for ref in reshape_sizes(call) if resolve(ref).text == "None"]
    if not nones:
        return None
    shape = nones[0].parent
    whole = shape.parent if is_call(shape.parent, "TensorShape") else shape
    changes = edits.replace(whole, shape.text.replace(nones[0].text, "-1", 1)) if len(nones) == 1 else []
    plan = cure(say("Write -1 for the unknown size"), changes)
    shown = [mark(tensor(say("requested shape"), sizes), 0) for sizes in shapes_in(case.message) if None in sizes]
    summary = say("The shape given to reshape holds None; a size that is not known must be -1.")
    return Finding(summary, shape, shown[:1], [plan])


def find(case: Case) -> Finding | None:
    is_traced = any("func_graph" in frame.module for frame in case.evidence.frames)
    in_graph = is_traced or case.match_message("in user code|Exception encountered")
    if not case.match_message(_SAID) and not (in_graph and case.match_message(_NONE_AS_NUMBER)):
        return None
    if case.call("add_weight"):  # a weight needs fixed sizes, so the run-time shape is no cure
        return None
    found = _static_shape(case) or _written_none(case)
    if found or not case.match_message("partially known TensorShape"):
        return found
    summary = say("A shape with None in it is used as a tensor; an unknown size must be -1 or come from tf.shape.")
    return Finding(summary, case.site)
