"""Same preparation: the value goes through every step that the training data went through."""

from __future__ import annotations

from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action, Move
from tfnbhelper.model.testimony import Testimony, assumes, speaks_against, speaks_for
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data
from tfnbhelper.provenance.layers import failing_model, is_trained
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.provenance.scales import scale_of
from tfnbhelper.provenance.siblings import Link, Sibling, is_new_training, sibling_of

_TIMES_APART = 5


def _still_lacking(sibling: Sibling, move: Move) -> list[Link]:
    return [link for link in sibling.lacking if not link.operations <= move.effect.operations]


def has_taken_other_data(case: Case, need: Requirement) -> bool:
    """The first steps of the training that failed do not count."""
    if case.all_calls(".load_weights", ".set_weights", ".restore", "load_model"):
        return True
    if is_new_training(case) and len(case.all_calls(".fit")) <= 1:
        return False
    return need.has_worked or is_trained(case, need.wants.model or failing_model(case))


def same_steps(case: Case, need: Requirement, move: Move) -> Testimony | None:
    sibling = sibling_of(case, need)
    if not sibling or sibling.surplus or _still_lacking(sibling, move):
        return None
    sentence = say(
        "{data} now goes through every step that {trained} went through.", data=need.has, trained=sibling.ref
    )
    return speaks_for(sentence)


def _are_apart(own: Value | None, trained: Value | None) -> bool:
    arrays = [as_array(value.live) if value and value.is_tensor else None for value in (own, trained)]
    scales = [scale_of(array.reshape(-1)) for array in arrays if array is not None and array.dtype.kind in "biuf"]
    sizes = [scale.size for scale in scales if scale]
    return len(sizes) == 2 and _TIMES_APART * min(sizes) < max(sizes)


def unlike_its_sibling(case: Case, need: Requirement, move: Move) -> Testimony | None:
    """Why the data may not be what the model has learned from, even once its form fits."""
    data = need.has.data
    is_given = (
        need.of_labels or need.consumer in ("model", "tensor") or (need.consumer, need.about) == ("layer", "dtype")
    )
    if not data or not data.ref or not is_given:
        return None
    sibling = sibling_of(case, need)
    if not sibling:
        if data.role == "x" and has_taken_other_data(case, need):
            return assumes(say("It assumes that {data} is prepared as the model's training data was.", data=data))
        return None
    return _difference(case, data, sibling, move)


def _difference(case: Case, data: Data, sibling: Sibling, move: Move) -> Testimony | None:
    lacking = _still_lacking(sibling, move)
    is_off_scale = data.role == "x" and not move.effect.operations and _are_apart(data.held, case.value(sibling.ref))
    if lacking and is_off_scale and not is_new_training(case) and all(link.repetition for link in lacking):
        return speaks_against(say("{data} still misses {step}", data=data, step=lacking[0].step))
    if lacking:
        fields = {"data": data, "step": lacking[0].step, "trained": sibling.ref}
        return assumes(say("It assumes that {data} need not go through {step}, as {trained} did.", **fields))
    if sibling.surplus:
        fields = {"data": data, "step": sibling.surplus[0].step, "trained": sibling.ref}
        return assumes(say("It assumes that {data} should go through {step}, which {trained} did not.", **fields))
    if is_off_scale:
        fields = {"data": data, "trained": sibling.ref}
        return assumes(say("It assumes that {data} is rightly on another scale than {trained}.", **fields))
    own, theirs = case.facts(data.ref).column_names, case.facts(sibling.ref).column_names
    if own and theirs and own != theirs and move.action is not Action.REPEAT_STEPS:
        return assumes(say("It assumes that the columns of {data} are in the training data's order.", data=data))
    return None
