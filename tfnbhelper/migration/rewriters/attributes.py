"""Attributes and methods that objects of Keras and TensorFlow have lost."""

from __future__ import annotations

import ast
import re

from tfnbhelper.evidence.system import has_keras_3
from tfnbhelper.migration.change import Change, Effect, rewrites
from tfnbhelper.migration.program import Program
from tfnbhelper.migration.rewriters.sessions import has_eager_off
from tfnbhelper.migration.symbolic import is_symbolic
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition, resolve
from tfnbhelper.source.refs import Ref

# The kind of object, and its old attribute: today's.
ATTRIBUTES = {
    ("optimizer", "lr"): "learning_rate",
    ("metric", "reset_states"): "reset_state",
    ("model", "_make_predict_function"): "make_predict_function",
    ("layer", "output_shape"): "output.shape",
    ("layer", "input_shape"): "input.shape",
    ("layer", "W"): "kernel",
    ("layer", "b"): "bias",
}
_LACKS = "object has no attribute '(WORD)'"


def _is_keras_own(program: Program, owner: Ref, word: str) -> bool:
    """The user's own layers have attributes of such names."""
    return owner.name != "self" and (word not in program.own_attributes or word == "lr")


@rewrites(
    ast.Attribute,
    kind="removed-method",
    title="Use today's API",
    old="`optimizer.lr`, `metric.reset_states`, `layer.output_shape`",
    new="`learning_rate`, `reset_state`, `output.shape`",
    symptom=_LACKS,
)
def renamed_attribute(program: Program, ref: Ref) -> Change | None:
    old, owner = ref.last_identifier, ref.receiver
    if not owner or all(old != word for _, word in ATTRIBUTES) or not _is_keras_own(program, owner, old):
        return None
    new = ATTRIBUTES.get((program.kind(owner) or "model", old))
    changes = edits.rename(ref, new) if new else []
    if ref.parent.last_identifier == "set_value" and ref.parent.receiver == ref:
        changes += edits.rename(ref.parent, "assign")
    return Change(ref, f"{old} was removed; {new} does its work now.", changes, word=old) if new else None


@rewrites(
    ast.Call,
    kind="removed-method",
    title="Reset each stateful layer",
    old="`model.reset_states()`",
    new="the same for each stateful layer, in nested models too",
    symptom=_LACKS,
)
def model_states(program: Program, call: Ref) -> Change | None:
    owner = call.receiver
    kind = program.kind(owner) if call.last_identifier == "reset_states" and not call.args else "other"
    if not owner or kind not in ("model", "") or owner.text.startswith("super(") or not program.may_be_model(call):
        return None
    effect: Effect = "fails" if kind else "minor"
    summary = "reset_states was removed from models; each stateful layer still has it."
    return Change(
        call, summary, edits.replace(call, f"keras2_reset_states({owner.text})"), word="reset_states", effect=effect
    )


@rewrites(
    ast.Attribute,
    kind="model-not-built",
    title="Use the list",
    old="`sequential.input`, `sequential.output`",
    new="`inputs[0]`, `outputs[0]`",
)
def ends_of_sequential(program: Program, ref: Ref) -> Change | None:
    word = ref.last_identifier
    if word not in ("input", "output") or not ref.receiver or resolve(ref.receiver).last_identifier != "Sequential":
        return None
    summary = f"A Sequential model has no {word} until it is called, but it has {word}s."
    is_called = any(
        call.text.startswith(f"{ref.receiver.text}(") for call in program.calls(ref.receiver.last_identifier)
    )
    return Change(ref, summary, edits.rename(ref, f"{word}s[0]"), effect="minor" if is_called else "fails")


def _is_plain_shape(program: Program, ref: Ref) -> bool:
    """Shapes were TensorShapes, and those of Keras are tuples now."""
    if value := program.live(ref):
        return value.kind == "tuple"
    made, found = resolve(ref), definition(resolve(ref))
    in_build = (
        found
        and isinstance(found.target.node, ast.arg)
        and re.search(r"def (build|compute_output_shape)\(", found.target.statement.location.code)
    )
    return bool(in_build) or (made.last_identifier in ("shape", "get_shape") and is_symbolic(program, made.receiver))


@rewrites(
    ast.Attribute,
    kind="removed-method",
    title="Use today's API",
    old="`_keras_shape`, `get_shape()`, `as_list()`, `shape[1].value`",
    new="`shape`, and plain tuples and numbers",
    symptom=_LACKS,
    needs_keras_3=False,
)
def old_shape(program: Program, ref: Ref) -> Change | None:
    old, owner, call = ref.last_identifier, ref.receiver, ref.parent
    if not owner or ref.is_store or has_eager_off(program):
        return None
    changes = []
    if old == "_keras_shape":
        changes = edits.replace(ref, f"tuple({owner.text}.shape)")
    elif old == "value" and owner.child("slice") and re.search(r"shape(\(\))?\[", owner.text):
        changes = edits.replace(ref, owner.text)
    elif (
        old == "get_shape"
        and has_keras_3()
        and call.is_call
        and (
            is_symbolic(program, owner)
            or ((value := program.live(owner)) and value.is_a("KerasTensor", "KerasVariable"))
        )
    ):
        changes = edits.replace(call, f"{owner.text}.shape")
    elif (
        old == "as_list"
        and has_keras_3()
        and call.is_call
        and owner.last_identifier != "get_shape"
        and _is_plain_shape(program, owner)
    ):
        changes = edits.replace(call, f"list({owner.text})")
    return (
        Change(ref, f"{old} was removed; a shape is a tuple of plain numbers now.", changes, word=old)
        if changes
        else None
    )


@rewrites(
    ast.Call,
    kind="removed-method",
    title="Use today's API",
    old="`batches.next()`, `dataset.make_one_shot_iterator()`",
    new="`next(batches)`, `iter(dataset)`",
    symptom=_LACKS,
    needs_keras_3=False,
)
def old_iteration(program: Program, call: Ref) -> Change | None:
    old, owner = call.last_identifier, call.receiver
    if not owner or old not in ("next", "make_one_shot_iterator") or call.args or has_eager_off(program):
        return None
    value = program.live(owner)
    is_loader = (
        value.is_a("Iterator") and not value.is_a("OwnedIterator", "NumpyIterator")
        if value
        else resolve(owner).last_identifier.startswith("flow")
    )
    if old == "next" and not (is_loader and has_keras_3()):
        return None
    new = "next" if old == "next" else "iter"
    return Change(
        call,
        f"{old} was removed; Python's {new}() does its work.",
        edits.replace(call, f"{new}({owner.text})"),
        word=old,
    )


@rewrites(
    ast.Call,
    kind="removed-method",
    title="Use today's API",
    old="`get_output_at(0)`, `get_input_shape_at(0)`",
    new="the same, read from the layer's calls",
    symptom=_LACKS,
)
def tensors_at(program: Program, call: Ref) -> Change | None:
    old = re.fullmatch(r"get_(input|output)(_shape)?_at", call.last_identifier)
    index = call.arg(0, "node_index")
    if not old or not call.receiver or not index or program.kind(call.receiver) == "other":
        return None
    code = f'keras2_tensors_at({call.receiver.text}, "{old[1]}", {index.text}{", shapes=True" * bool(old[2])})'
    return Change(call, f"{old[0]} was removed.", edits.replace(call, code), word=old[0])
