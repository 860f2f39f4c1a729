"""Takes a value through steps that it has missed: those of the training data, batching, or its own once more."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import accumulate, takewhile

from tfnbhelper.library.calls import first_argument, is_call
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.data_edits import change_data
from tfnbhelper.proposals.proposal import COMPELLING, Proposal
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, Role, calls_in_history, given, made_at
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.pipelines import BATCHING, batch_size_text, is_batched
from tfnbhelper.provenance.preparations import preparation
from tfnbhelper.provenance.requirements.requirement import Requirement, Side
from tfnbhelper.provenance.trails import MAKE_VALUES, Step, operand_of, trail
from tfnbhelper.source import edits
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref, ref_of
from tfnbhelper.source.units import Statement

_PICKS_ROWS = ("train_test_split", "batch", "take", "skip", "from_tensor_slices", "repeat", "cache")
_SOURCES = ("from_tensor_slices", "from_generator", "TFRecordDataset", "list_files", "Dataset.zip")
_MOST_STATEMENTS = 4


def propose(case: Case, need: Requirement) -> Iterator[Proposal]:
    if need.about != "shape":
        return
    yield from _batched(case, need)
    yield from _prepared_alike(case, need)
    for side, _ in need.sides:
        yield from _computed_again(case, side)
        for step in side.steps:
            yield from _with_learned_columns(case, step.ref)


def _batched(case: Case, need: Requirement) -> Iterator[Proposal]:
    data = need.has.data if need.flaw == "one sample" else None
    if need.consumer == "layer" and need.has.rank < need.wants.rank and not need.has.shaper:
        data = model_input(case)
        data = data if data and data.shape and data.shape[0] is not None else None
    if not data or not data.ref:
        return
    dataset, whole = data.ref, data.whole
    if whole and not data.is_dataset:  # in a hand-written loop, the dataset that the sample comes from
        dataset = next(
            (ref for ref in reversed(lineage(dataset)) if case.kind(ref) == "dataset" and not ref.is_call), dataset
        )
        whole = case.value(dataset)
    sources = calls_behind(dataset, *_SOURCES)
    is_unbatched = (
        whole.kind == "dataset" and not is_batched(whole) if whole else sources and not calls_behind(dataset, *BATCHING)
    )
    if is_unbatched:
        changes = change_data(case, Data(dataset, whole, data.value), f"{{}}.batch({batch_size_text(case)})")
        because = say(
            "{data} is never batched, so the model gets one sample of shape {has} at a time.",
            data=dataset,
            has=data.shape,
        )
        origin = next(reversed(sources), made_at(dataset))
        yield Proposal(COMPELLING, Action.ADD_STEP, say("Batch the dataset"), changes, origin, because, fits=True)


def _as_template(step: Step, place: Ref) -> str:
    """Empty if the step cannot be repeated at `place`."""
    call = step.ref
    taken = first_argument(call) if step.calls("predict", "*transform") or step.hands_on else operand_of(call)
    found = preparation(call, taken) if taken else None
    return found.template if found and found.can_repeat_at(place) else ""


def prepared_as(trained: Ref | None, step: Ref, data: Ref, changes: list[Edit], origin: Ref) -> Proposal:
    """The edits take `data` through a step of the training data."""
    title = say("Prepare {data} as {trained} was", data=data, trained=trained)
    because = say("{trained} went through {step}, and {data} did not.", trained=trained, step=step, data=data)
    return Proposal(COMPELLING, Action.REPEAT_STEPS, title, changes, origin, because)


def as_fitted(call: Ref, encoder: Ref) -> Proposal:
    """`call` fits a scaler or an encoder, where one that was fitted before would serve."""
    if not call.is_dropped:
        changes = edits.replace(call.func, f"{encoder.text}.transform")
    elif call.owner.text == encoder.text:
        changes = edits.remove_statement(call)
    else:
        changes = edits.replace(call, f"{call.owner.text} = {encoder.text}")
    because = say("{call} learns anew from this data, so the same value gets another code.", call=call)
    title = say("Use {name} as it was fitted", name=encoder)
    return Proposal(COMPELLING, Action.REPEAT_STEPS, title, changes, call, because)


def _trained_on(case: Case, need: Requirement, role: Role) -> Ref | None:
    for call in reversed(case.all_calls(".fit")):
        if need.wants.model and case.model_at(call.receiver) == need.wants.model:
            return given(call, role)
    return None


def _missed_steps(case: Case, trained_on: Ref | None, side: Side) -> list[Step]:
    """Those that shaped the training data, in their order."""
    done = {step.ref for step in side.steps}
    shaping = [step for step in trail(case, [trained_on])[::-1] if step.ref.is_call and step.changes_shape]
    return [
        step for step in shaping if not (step.ref in done or step.is_layer or step.calls(*_PICKS_ROWS, *MAKE_VALUES))
    ]


def _prepared_alike(case: Case, need: Requirement) -> Iterator[Proposal]:
    side, use = need.has, need.has.ref
    if need.consumer not in ("model", "loss") or not side.data or not use:
        return
    trained_on = _trained_on(case, need, side.data.role)
    steps = _missed_steps(case, trained_on, side)
    unbatched = [step.ref.receiver for step in side.steps if step.calls("batch") and not step.ref.function][:1]
    for index, first in enumerate(steps):
        if first.takes is None or fits(first.takes[1:], side.sizes[1:]) or fits(first.takes, side.sizes[1:]):
            templates = takewhile(bool, (_as_template(step, use) for step in steps[index : index + 3]))
            for code in accumulate(templates, lambda inner, outer: outer.replace("{}", inner)):
                for place in filter(None, [*unbatched, use]):
                    origin = resolve(use) if place == use else place
                    yield prepared_as(trained_on, first.ref, use, edits.fill(place, code), origin)


def _with_learned_columns(case: Case, call: Ref) -> Iterator[Proposal]:
    """Columns that are learned anew from each split differ from split to split."""
    if is_call(call, "fit_transform") and call.receiver:
        fitting = calls_in_history(case, "fit", "fit_transform")
        if any(other != call and other.owner.text == call.owner.text for other in fitting):
            yield as_fitted(call, call.receiver)
    elif is_call(call, "get_dummies"):
        earlier = [other for other in calls_in_history(case, "get_dummies") if other != call]
        for table in [target for other in earlier for target in other.statement.targets if target.name][:1]:
            changes = edits.wrap(call, "", f".reindex(columns={table.text}.columns, fill_value=0)")
            title = say("Give it the columns of {name}", name=table)
            because = say("get_dummies makes a column only for each value that this table has.")
            yield Proposal(COMPELLING, Action.REPEAT_STEPS, title, changes, call, because)


def _renewed_input(case: Case, statement: Statement) -> tuple[str, Statement] | None:
    """An input that a later cell has bound again, without the help of its old value or of this statement."""
    for name in sorted(statement.effects.reads - statement.effects.binds):
        binder = case.history.binder(name)
        if binder and binder.order[0] > statement.order[0] and isinstance(binder.node, ast.Assign):
            if name not in binder.effects.reads and statement not in Dataflow(case.history).slice([binder]):
                return name, binder
    return None


def _computed_again(case: Case, side: Side) -> Iterator[Proposal]:
    if not case.top:
        return
    tops = {step.ref.top for step in side.steps if not step.ref.function and not step.ref.unit.file}
    earlier = sorted(top for top in tops if top < case.top.top)[-_MOST_STATEMENTS:]
    for index, statement in enumerate(earlier):
        is_plain = all(
            isinstance(top.node, ast.Assign) and not top.effects.binds & top.effects.reads for top in earlier[index:]
        )
        if is_plain and (renewed := _renewed_input(case, statement)):
            name, binder = renewed
            because = say(
                "It was computed before {place} made {name} anew.", place=binder.unit.location(binder.line), name=name
            )
            changes = edits.insert_before(case.top, "\n".join(top.code for top in earlier[index:]))
            title = say("Compute {names} again", names=sorted(statement.effects.binds))
            yield Proposal(COMPELLING, Action.MOVE_STEP, title, changes, ref_of(case.history, statement), because)
