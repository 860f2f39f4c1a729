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
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.sizes import reshape_sizes
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_SAID = (
    r"partially known TensorShape|None values not supported|Failed to convert (object|elements) of .{0,200}None"
    r"|Attempt to convert a value \(None\)|convert a value \(\(?\[?None"
)
_NONE_AS_NUMBER = (
    r"unsupported operand type.*NoneType|'NoneType' object cannot be interpreted as an integer"
    r"|int\(\) argument.*NoneType"
)


def _static_shape(ref: Ref) -> Ref | None:
    """The tensor `x` of `x.shape`, `x.get_shape()` or `K.int_shape(x)`."""
    if ref.is_call and ref.last_identifier == "as_list" and ref.receiver:
        return _static_shape(ref.receiver)
    if ref.is_call:
        return (
            ref.receiver
            if ref.last_identifier == "get_shape"
            else ref.arg(0)
            if ref.last_identifier == "int_shape"
            else None
        )
    return ref.receiver if ref.last_identifier == "shape" and ref.parent.child("func") != ref else None


def _dynamic(case: Case, ref: Ref, owner: Ref) -> list[Edit]:
    whole = f"{case.tf}.shape({owner.text})"
    targets = next(iter(ref.parent.children("targets")), None)
    value = case.value(owner)
    if targets and targets.items:  # b, h, w = x.shape
        if not value or not value.shape or len(value.shape) != len(targets.items):
            return edits.replace(ref, f"{case.tf}.unstack({whole})")
        sizes = [f"{whole}[{i}]" if size is None else f"{owner.text}.shape[{i}]" for i, size in enumerate(value.shape)]
        return edits.replace(ref, ", ".join(sizes))
    return edits.replace(ref, whole)


def find(case: Case) -> Finding | None:
    site = case.site
    in_graph = any("func_graph" in frame.module for frame in case.evidence.frames) or case.match_message(
        "in user code|Exception encountered"
    )
    if not case.match_message(_SAID) and not (in_graph and case.match_message(_NONE_AS_NUMBER)):
        return None
    if case.call("add_weight"):
        return None  # a weight needs fixed sizes, so the run-time shape is no cure
    behind = [ref for ref in case.backward_slice if site and ref.function in (site.function, None)]
    shown = [tensor("requested shape", shape) for shape in shapes_in(case.message) if None in shape][:1]
    changes, origin, summary = [], None, ""
    for ref in behind:
        owner = _static_shape(ref)
        if not owner or _static_shape(ref.parent.parent) or not ref.function:
            continue
        indexed = ref.parent if isinstance(ref.parent.node, ast.Subscript) else ref
        value, size = case.value(owner), case.value(indexed)
        unknown = size.kind == "none" or (size.kind == "tuple" and None in (size.as_shape or ())) if size else True
        if unknown and not (value and value.size is not None):
            changes += _dynamic(case, ref, owner)
            origin, shown = origin or ref, shown or [tensor(owner, value)]
            summary = summary or say(
                "While the graph is traced, {shape} holds None for a size that is only known at run time.", shape=ref
            )
    if origin:
        return Finding(summary, origin, [mark(info, 0) for info in shown], [fix("Use the run-time shape", changes)])
    for call in case.calls("reshape"):
        nones = [ref for ref in reshape_sizes(call) if resolve(ref).text == "None"]
        if nones:
            shape = nones[0].parent
            changes = edits.replace(nones[0], "-1") if len(nones) == 1 else []
            if shape.parent.last_identifier == "TensorShape":
                changes = changes and edits.replace(shape.parent, shape.text.replace(nones[0].text, "-1", 1))
            summary = say("The shape given to reshape holds None; a size that is not known must be -1.")
            return Finding(
                summary, shape, [mark(info, 0) for info in shown], [fix("Write -1 for the unknown size", changes)]
            )
    if case.match_message("partially known TensorShape"):
        return Finding(
            "A shape with None in it is used as a tensor; an unknown size must be -1 or come from tf.shape.",
            site,
            shown,
        )
    return None
