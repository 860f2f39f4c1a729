"""Prepares data as the data that the model learned from was prepared, and undoes that for what the model gives."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.candidate import LIKELY, Candidate, offer
from tfnbhelper.proposals.mismatch import Mismatch
from tfnbhelper.proposals.operators.sizes import MAKES_VALUES
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Role, given
from tfnbhelper.provenance.layers import failing_model
from tfnbhelper.provenance.trails import Step, operand_of, trail
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition, local_scope, resolve
from tfnbhelper.source.refs import Ref

_PICKS_ROWS = ("train_test_split", "batch", "take", "skip", "from_tensor_slices", "repeat", "cache")


def _training_data(case: Case, role: Role) -> list[Ref]:
    model = failing_model(case)
    calls = [
        call
        for call in case.relevant_nodes(ast.Call)
        if call.last_identifier == "fit" and case.kind(call.receiver) == "model"
    ]
    own = [call for call in calls if not model or case.model_at(call.receiver) == model]
    return [ref for call in own[-1:] if (ref := given(call, role))]


def _as_template(step: Step, place: Ref) -> str | None:
    """A step's code with `{}` for its operand, if its other names mean the same at `place`."""
    call = step.ref
    operand = (
        call.arg(0)
        if call.last_identifier in ("predict", "transform", "fit_transform") or step.hands_on
        else operand_of(call)
    )
    if not operand or "{}" in call.text:
        return None
    names = [name for name in call.walk(ast.Name) if not operand.contains(name) and not name.enclosing(ast.Lambda)]
    if any(local_scope(name, name.text) or definition(name) != definition(place, name.text) for name in names):
        return None
    before, after = call.unit.text[call.span[0] : operand.span[0]], call.unit.text[operand.span[1] : call.span[1]]
    return before.replace("fit_transform", "transform") + "{}" + after


def _samples_fit(shape: Shape | None, has: Shape) -> bool:
    return shape is not None and (fits(shape[1:], has[1:]) or fits(shape, has[1:]))


def prepare_alike(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    side = mismatch.has
    if mismatch.consumer not in ("model", "loss") or not side.data or not side.data.ref or not side.shape:
        return
    use, done = side.data.ref, {step.ref for step in side.steps if not step.ref.function}
    for trained_on in (ref for ref in _training_data(case, side.data.role) if ref != use):
        steps = [step for step in trail(case, [trained_on])[::-1] if step.ref.is_call and step.ref not in done]
        steps = [
            step
            for step in steps
            if step.last_identifier not in _PICKS_ROWS and not step.is_layer and step.changes_shape
        ]
        shared = {step.ref for step in side.steps}
        steps = [step for step in steps if step.ref not in shared and not MAKES_VALUES.fullmatch(step.last_identifier)]
        for first in (
            index for index, step in enumerate(steps) if step.takes is None or _samples_fit(step.takes, side.shape)
        ):
            code = "{}"
            for step in steps[first : first + 3]:
                if not (template := _as_template(step, use)):
                    break
                code = template.replace("{}", code)
                batching = next((own.ref.receiver for own in side.steps if own.last_identifier == "batch"), None)
                because = say(
                    "{trained} went through {step}, and {data} did not.",
                    trained=trained_on,
                    step=steps[first].ref,
                    data=use,
                )
                for place in filter(None, [None if not batching or batching.function else batching, use]):
                    title = say("Prepare {data} as {trained} was", data=use, trained=trained_on)
                    origin = place if place != use else resolve(use)
                    yield from offer(LIKELY + 0.1, title, edits.fill(place, code), origin, because)


def unscale_one_column(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """A scaler of several columns is to undo the scaling of the one that the model predicts."""
    call, columns = mismatch.site, (mismatch.wants.shape or (0,))[-1]
    if not call or call.last_identifier != "inverse_transform" or not call.receiver or not columns:
        return
    for step in trail(case, _training_data(case, "y")):
        index = step.ref.child("slice")
        column = index.items[-1] if index and index.items and step.takes and step.takes[-1] == columns else None
        column = column and (column.child("lower") or column)
        if column and (number := case.integer(column)) is not None:
            picked = column.text if column.name and definition(column) == definition(call, column.text) else str(number)
            same = [
                other
                for other in call.scope.calls(call.last_identifier) + case.relevant_nodes(ast.Call)
                if other.last_identifier == call.last_identifier
            ]
            narrow = [
                other
                for other in dict.fromkeys([call, *same])
                if other.args and other.span >= call.span and other.unit is call.unit
            ]
            spread = f"{case.np}.repeat({case.np}.reshape({{}}, (-1, 1)), {columns}, axis=1)"
            changes = [
                e for c in narrow for e in (*edits.fill(c.args[0], spread), *edits.wrap(c, "", f"[:, [{picked}]]"))
            ]
            because = say(
                "{scaler} was fitted on {columns} columns, and the model predicts only column {number}.",
                scaler=call.receiver,
                columns=columns,
                number=number,
            )
            yield from offer(LIKELY + 0.1, "Undo the scaling of that column alone", changes, call, because)
            return
