"""The data that a model is trained on contains NaN or infinity.

One such value makes the loss NaN, and after one step the weights too. They usually come from missing values in a
table, or from a division by a standard deviation of zero. Whether to fill them in or leave those samples out is
yours to decide.

Advice: Fill those values in, or leave their samples out.

Before:
    model.fit(x, y)

After:
    model.fit(np.nan_to_num(x, posinf=0, neginf=0), y)
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.evidence.census import census
from tfnbhelper.evidence.training import numbers_of
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import Change
from tfnbhelper.proposals.finding import Finding, choice, fix, tensor
from tfnbhelper.proposals.retraining import before_training, change_splits, whole_array
from tfnbhelper.provenance.data import ROLES, Role, line_of
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref

PRIORITY = 3
_CONTAINERS = ("array", "asarray", "DataFrame", "Series", "constant", "convert_to_tensor", "stack", "concatenate")


def _is_bad(training: Training, ref: Ref) -> bool | None:
    value = training.value(ref)
    return bool(census(numbers_of(value)).not_finite) if value and value.is_tensor else None


def _computed_at(training: Training) -> Ref | None:
    """The first step that makes such values out of finite ones."""
    steps = training.relevant_nodes(ast.Call, ast.BinOp)
    for step in (step for step in steps if step.top in training.sources):
        operands = [step.receiver, *step.args] if step.is_call else [step.child("left"), step.child("right")]
        before = {_is_bad(training, operand) for operand in operands if operand} - {None}
        if before == {False} and step.last_identifier not in _CONTAINERS and _is_bad(training, step):
            return _stored_after(training, step) or step
    return None


def _stored_after(training: Training, step: Ref) -> Ref | None:
    """A table may share its memory with the array that it was made from, which then has its NaN too."""
    for store in training.relevant_nodes(ast.Assign):
        value, targets = store.child("value"), store.children("targets")
        is_in_place = isinstance(targets[0].node, ast.Subscript) and store.top in training.sources
        if is_in_place and value and value.last_identifier in ("nan", "inf") and store.top.order > step.top.order:
            return store
    return None


def _place(training: Training, split: Split, ref: Ref, index: tuple[int, ...]) -> str:
    names = next((v.column_names for r in lineage(ref)[::-1] if (v := training.value(r)) and v.is_a("DataFrame")), [])
    fits = len(index) == 2 and len(names) == split.rows.x.shape[-1] and ref == split.x
    column = f", column {names[index[1]]!r}" if fits else f", column {index[1]}" if len(index) == 2 else ""
    return f" The first is in row {index[0]}{column}." if split.rows.is_whole else ""


def _left_out(training: Training, split: Split, role: Role) -> list[Edit]:
    x, y = (whole_array(training, split, side) for side in ROLES)
    bad = x if role == "x" else y
    if not x or not y or not bad:
        return []
    numbers = f"{training.np}.asarray({bad.text}, float).reshape(len({bad.text}), -1)"
    return before_training(
        training,
        f"is_finite = {training.np}.isfinite({numbers}).all(axis=1)\n"
        f"{x.text}, {y.text} = {x.text}[is_finite], {y.text}[is_finite]",
    )


def examine(training: Training) -> Iterator[Finding]:
    split = training.data
    for role in ROLES if training.is_not_finite else ():
        ref, values = split and split.ref(role), split and split.values(role)
        found = census(values)
        if not split or not ref or not found.first_not_finite:
            continue
        # The worker may have only some of the rows, and validation_split holds others back.
        count = max(found.not_finite, census(numbers_of(training.value(ref))).not_finite)
        sentence = (
            "{data} has a value that is NaN or infinite."
            if count == 1
            else "{data} has at least {count:,} values that are NaN or infinite."
        )
        summary = say(sentence, data=ref, count=count) + _place(training, split, ref, found.first_not_finite)
        zeros = Change("{np}.nan_to_num({}, posinf=0, neginf=0)", "{tf}.where({tf}.math.is_finite({}), {}, 0)")
        filled = fix(
            "Fill them with zeros",
            change_splits(training, role, zeros),
            "Zero may be a poor stand-in for a missing value.",
        )
        dropped = fix("Leave those samples out", _left_out(training, split, role), "They are not trained on.")
        masks = role == "y" and training.family == "other"  # a loss of the user's own may leave them out
        if masks:
            meaning = (
                "The loss must then leave out the zeros, as it meant to leave "
                "out NaN; tf.where alone lets NaN into the gradient."
            )
            dropped = choice("Fill them with zeros", change_splits(training, role, zeros), meaning)
        yield Finding(
            summary,
            _computed_at(training) or line_of(ref, role),
            [tensor(ref, training.value(ref))],
            [filled, dropped] if role == "x" else [dropped or filled],
            is_suspicion=masks,
        )
