"""Where a size is written down."""

from __future__ import annotations

import ast
import re

from tfnbhelper._walks import first_of
from tfnbhelper.library.calls import argument, first_argument, is_call, is_class, is_method
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.origins import aliases, listed_in, resolve
from tfnbhelper.source.refs import Ref


def _uses(case: Case, source: Ref, names: set[str]) -> list[Ref]:
    """The arguments of layers and the sizes in shapes that a constant ends up in."""
    found = []
    for ref in case.relevant_nodes(ast.Name, ast.Attribute, ast.Subscript):
        holder = ref.parent.parent if isinstance(ref.parent.node, ast.keyword) else ref.parent
        sized = is_class(holder) if holder.is_call else bool(holder.items)
        if sized and ref.text in names and not ref.is_store and resolve(ref) == source:
            found.append(ref)
    return found


def place_to_correct(case: Case, ref: Ref, also: tuple[Ref, ...] = ()) -> Ref:
    """Where a value is written down. A constant that sizes other things too is left alone."""
    chain = aliases(ref)
    others = [use for use in _uses(case, chain[-1], {r.text for r in chain[:-1]}) if use not in (*chain, *also)]
    layers = [use for use in others if not use.parent.items]
    shared = layers if not ref.parent.items else [u for u in others if u.parent == ref.parent]
    if shared:
        return next(r for r in reversed(chain) if r == ref or any(r.text == use.text for use in shared))
    return chain[-1]


def shape_items(ref: Ref | None) -> list[Ref]:
    """The sizes of a shape that is spelled out, here or under a name."""
    made = ref and resolve(ref)
    if is_call(made, "TensorShape", "constant", "tuple", "list"):
        ref = first_argument(made)
    items = listed_in(ref)
    return [] if any(isinstance(item.node, ast.Starred) for item in items) else items


def reshape_sizes(call: Ref) -> list[Ref]:
    """For `tf.reshape(x, shape)`, `x.reshape(…)` and `Reshape(shape)` alike."""
    if is_method(call) and len(call.args) > 1:
        return call.args
    return shape_items(argument(call, "shape", "target_shape"))


def is_batch_size(case: Case, ref: Ref) -> bool:
    """Whether a number is the size that the user's own code batches by."""
    size = case.integer(ref)
    if not size:
        return False
    if re.search(r"(?i)batch_?(size|sz)['\"\]]*$", ref.text):
        return True
    for call in case.all_calls():
        strides = call.args[2:] if is_call(call, "builtins.range") else []
        given = argument(call, "batch_size") or first_of(strides)
        if case.integer(given) == size:
            return True
        if is_call(call, "fit", "predict", "evaluate") and not given and size == 32:
            return True
    return False
