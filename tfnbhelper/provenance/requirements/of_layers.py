"""A layer that refused its input, or a weight that cannot be made."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from tfnbhelper._walks import first_of, unique
from tfnbhelper.evidence.keras_calls import LayerCall
from tfnbhelper.evidence.messages import shape_in, shapes_in
from tfnbhelper.evidence.models import Layer, describe
from tfnbhelper.library.calls import argument, first_argument, is_call, short_name
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import batched, fits
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import RECURRENT, applying_call, building_calls, constructor, input_declaration
from tfnbhelper.provenance.operands import written_operands
from tfnbhelper.provenance.requirements.of_operations import is_about_shapes, numbers_told
from tfnbhelper.provenance.requirements.requirement import Flaw, Requirement, Side
from tfnbhelper.provenance.requirements.sides import model_and_input_roots, side_at
from tfnbhelper.provenance.trails import Step
from tfnbhelper.source.origins import listed_in, resolve
from tfnbhelper.source.refs import Ref

_SHAPE = r"([(\[].*?[)\]])"
_RANK = rf"expected (?:min_)?ndim=(\d+), found ndim=\d+\. Full shape received: {_SHAPE}"
_WIDTH = rf"expected axis -1 ?of input shape to have value (\d+),? but received input with shape {_SHAPE}"
_KERNEL = rf"Kernel shape must have the same length as input.*kernel of shape {_SHAPE} and input of shape {_SHAPE}"
_SHRUNK = r"Computed output size would be|Negative dimension size caused by|dimensions in the output is <= 0"
_RESHAPED = r"(?i)total size of (the tensor|new array) must be unchanged"
_MERGED = r"layer requires inputs with matching shapes|Inputs have incompatible shapes|could not be broadcast together"


def read_layer(case: Case) -> Requirement | None:
    if not is_about_shapes(case) and not case.match_message(f"{_SHRUNK}|total size of"):
        return None
    calls = [call for call in case.layer_calls if not call.layer.is_model]
    if not calls:
        return _in_the_message(case) if case.in_framework or case.match_message(_SHRUNK) else None
    call = next((call for call in calls if call.layer.core != call.layer or call.layer.is_a("RNN")), calls[-1])
    layer = call.layer
    applied = applying_call(case, call)
    if not call.inputs or call.inputs[0].shape is None or (layer.custom and case.direct_op):
        return None
    if layer.is_a("Merge", "_Merge") and len(call.inputs) > 1:
        return _of_merge(case, call, applied)
    made = constructor(case, layer.core)
    called = applied and applied.func
    if is_call(called, layer.core.cls):
        made = called  # it is made where it is called, which is surer than its place among its like
    has = side_at(case, first_argument(applied), call.inputs[0])
    has.label = say("input of {name}", name=describe(layer))
    need = _of_layer(case, describe(layer), has, made, layer.core)
    if layer.is_a("Reshape"):
        need.wants.shape = (None, *layer.setting("target_shape"))
        return replace(need, consumer="reshape")
    need = replace(need, site=made or applied)
    return need if need.flaw else _with_other_arguments(case, need, layer.core, applied)


def _said_of_input(case: Case) -> tuple[Flaw, Shape, Shape | None]:
    """With the shape that the layer got, and the one that it takes."""
    if said := case.match_message(_RANK) or case.match_message(_KERNEL):
        rank = int(said[1]) if said[1].isdigit() else len(shape_in(said[1]))
        return "rank", shape_in(said[2]), (None,) * rank
    if said := case.match_message(_WIDTH):
        has = shape_in(said[2])
        return "width", has, (*batched(has)[:-1], int(said[1]))
    said = case.match_message(rf"(?:input shapes: |input[ _]shape[=: ]+|inputs=\S*?shape=){_SHAPE}")
    return "too small" if case.match_message(_SHRUNK) else "", shape_in(said[1] if said else ""), None


def _of_layer(case: Case, name: str, has: Side, made: Ref | None, layer: Layer | None) -> Requirement:
    flaw, said, wanted = _said_of_input(case)
    has.shape = has.shape or said
    if has.rank > 1:
        has.shape = batched(has.shape)
    if wanted:  # TimeDistributed keeps an axis to itself
        wanted = (None,) * (has.rank - len(said)) + wanted
    if not has.ref and (made or layer):
        building = unique(building_calls(case))  # a call that several frames lead to counts where it first ran
        has.roots = model_and_input_roots(case)
        if made and made in building:  # in a loop, the same line made the layers before it too
            has.later_layers = building[building.index(made) + bool(made.enclosing(ast.For)) :]
    has.declaration = input_declaration(case)
    wants = Side(
        case, say("{name} takes", name=name), wanted, own_steps=[Step(made, has.shape, None, layer)] if made else []
    )
    if flaw == "rank" and _lacks_last_axis(case, has, wants.rank):
        flaw = "lacks ones"
    return Requirement("layer", name, has, wants, made, flaw)


def _lacks_last_axis(case: Case, has: Side, rank: int) -> bool:
    """Whether the model's input itself lacks the axis of channels or features."""
    is_settled = any(step.calls("*Conv*", "*Pool*", *RECURRENT) for step in has.layers)  # they took this rank
    if has.rank + 1 != rank or has.shaper or is_settled:
        return False
    if has.rank == 2 and any(step.calls("Dense") for step in has.layers):
        return False
    # In a saved error it may be one picture cut into rows, or an axis of time that an earlier layer took away.
    return case.is_live or not (rank == 4 and has.width in (1, 3) or rank == 3 and not has.declaration)


def _in_the_message(case: Case) -> Requirement | None:
    shapes = shapes_in(case.message)
    if len(shapes) > 1 and case.match_message(_RESHAPED):
        has = Side(case, say("its input"), (None, *shapes[0]))
        return Requirement("reshape", "Reshape", has, Side(case, "", (None, *shapes[1])), None)
    if len(shapes) > 1 and case.match_message(_MERGED):
        one = Side(case, say("one input"), shapes[0])
        other = Side(case, say("another"), shapes[1])
        return Requirement("merge", say("the layer"), one, other, None)
    named = case.match_message(r"layer ['\"]?([\w-]+)['\"]? is incompatible with the layer")
    name = named[1] if named else say("the next layer")
    kind = re.sub(r"_\d+$|_", "", name)
    made = first_of(call for call in reversed(building_calls(case)) if short_name(call).lower() == kind)
    name = short_name(made) or name
    need = _of_layer(case, name, Side(case, say("input of {name}", name=name)), made, None)
    return need if need.flaw else None


def _with_other_arguments(case: Case, need: Requirement, layer: Layer, applied: Ref | None) -> Requirement:
    state = argument(applied, "initial_state")
    if state and layer.is_a("RNN"):
        need.wants.shape = wanted = (None, layer.setting("units"))
        states = [value for value in case.facts(state).leaves if value.shape]
        states.sort(key=lambda value: fits(value.shape or (), wanted))
        has = side_at(case, state, first_of(states))
        return replace(need, has=replace(has, data=None), flaw="state")
    others = [data for data in written_operands(case, applied)[1:] if data.shape]
    need.has.roots[1:1] = [data.ref for data in others]
    return replace(need, told=numbers_told(case), alike=others)


def _of_merge(case: Case, call: LayerCall, applied: Ref | None) -> Requirement:
    refs = listed_in(first_argument(applied))
    first, *others = (
        side_at(case, refs[index] if len(refs) == len(call.inputs) else None, value, say("input {n}", n=index + 1))
        for index, value in enumerate(call.inputs)
    )
    axis = call.layer.setting("axis") if call.layer.is_a("Concatenate") else None
    options = [Requirement("merge", call.layer.cls, first, other, applied, free_axis=axis) for other in others]
    if made := constructor(case, call.layer) or case.call():
        first.own_steps = [Step(made)]
    return min(options, key=lambda need: need.would_hold(first, first.sizes))


def read_weight(case: Case) -> Requirement | None:
    if not case.in_framework or not case.match_message(r"(?i)shape|int\(\) argument.*NoneType"):
        return None
    call = case.call("add_weight", "Variable")
    given = argument(call, "shape") or first_argument(call)
    shape = case.facts(given).as_shape
    if call and given and shape and None in shape:
        has = Side(case, given.label, shape, own_steps=[Step(call, None, shape)])
        return Requirement("weight", short_name(call), has, Side(case), call)
    in_table = any(call.layer.is_a("Embedding") for call in case.layer_calls[-1:])
    if in_table or case.match_message("weight shape"):
        return first_of(_of_matrix(case, table) for table in case.all_calls("Embedding"))
    return None


def _of_matrix(case: Case, table: Ref) -> Requirement | None:
    """The matrix that an Embedding is to start from."""
    given = resolve(argument(table, "weights", "embeddings_initializer") or table)
    matrix = argument(given, "value") or next(iter(given.items), given)
    declared = tuple(case.integer(argument(table, name)) for name in ("input_dim", "output_dim"))
    has = Side(case, matrix.label, case.shape(matrix))
    if has.rank != 2 or None in declared or has.shape == declared:
        return None
    wants = Side(case, say("the Embedding"), declared, own_steps=[Step(table, None, declared)])
    return Requirement("embedding", "Embedding", has, wants, table)
