"""A reshape that failed: the values that it had, and the shape that it was asked for."""

from __future__ import annotations

import ast

from tfnbhelper._walks import only_one
from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.evidence.values import Value
from tfnbhelper.library.calls import operand
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import known_count
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS, following_calls, given
from tfnbhelper.provenance.layers import is_model
from tfnbhelper.provenance.requirements.of_operations import is_about_shapes
from tfnbhelper.provenance.requirements.requirement import Requirement, Side
from tfnbhelper.provenance.requirements.sides import side_at
from tfnbhelper.provenance.sizes import reshape_sizes
from tfnbhelper.provenance.trails import Step
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref

_SAID = (
    r"reshape is a tensor with (?P<has>\d+) values, but the requested shape "
    r"(has|requires a multiple of) (?P<needs>\d+)",
    r"Cannot reshape a tensor with (?P<has>\d+) elements to shape \S+ \((?P<needs>\d+) elements\)",
    r"cannot reshape array of size (?P<has>\d+) into shape (?P<needs>)",
    r"evenly divisible by (?P<needs>\d+) but is (?P<has>\d+) for [^\n]{0,200}Reshape",
)
# The graph's optimiser drops a reshape from one axis to one, so the dataset reports the misfit.
_ELIDED = r"Incompatible shapes at component \d+: expected \[[\d,?]*?(?P<needs>\d+)\] but got \[[\d,]*?(?P<has>\d+)\]"


def branches_on_many(case: Case) -> int | None:
    """How many values the condition of a converted `if` has. The reshape to one value is AutoGraph's own."""
    said = case.match_message(r"reshape is a tensor with (\d+) values, but the requested shape has 1\b")
    site = case.site.statement if said and case.site else None
    branches = site and (isinstance(site.node, (ast.If, ast.While)) or case.candidates(ast.IfExp, site=site))
    return int(said[1]) if said and branches and not case.calls("reshape") else None


def is_in_dataset(case: Case) -> bool:
    return bool(case.op and case.op.in_dataset or case.match_message(_ELIDED))


def read_reshape(case: Case) -> Requirement | None:
    op = case.op
    elided = case.match_message(_ELIDED)
    said = next(filter(None, map(case.match_message, _SAID)), elided)
    in_a_layer = op and any(frame.user for frame in op.frames) and not op.direct and not op.in_dataset
    if not said or branches_on_many(case) or (in_a_layer and not elided):
        return None
    values = int(said["has"])
    needs = int(said["needs"] or 0)
    call = _failing_reshape(case, needs, is_sure=not elided)
    if not call and (elided or not case.in_framework):
        return None
    source = operand(call)
    wants = _requested(case, call) or (needs,)
    known = [*(op.operands[:1] if op else []), case.value(source)]
    value = next((value for value in known if value and value.size == values), Value("tensor", (values,)))
    has = side_at(case, source, value, say("the tensor"))
    asked = Side(case, say("requested shape"), wants, own_steps=[Step(call, has.shape, wants)] if call else [])
    need = Requirement("reshape", "reshape", has, asked, call)
    return need if case.in_framework or is_about_shapes(case) or feeds_a_model(need) else None


def _sizes(case: Case, call: Ref | None) -> Shape:
    return tuple(map(case.integer, reshape_sizes(call))) if call else ()


def _requested(case: Case, call: Ref | None) -> Shape:
    given = case.op.arguments.get("shape") if case.op else None
    wants = (given and given.as_shape) or _sizes(case, call)
    return next(iter(shapes_in(case.message.partition("to shape")[2])), wants) if None in wants or not wants else wants


def _failing_reshape(case: Case, needs: int, is_sure: bool) -> Ref | None:
    """Without the graph of a dataset, the message and the source may still leave just one."""
    calls = case.calls("reshape")
    if not calls and (not is_sure or case.op and case.op.in_dataset and not case.op.direct):
        calls = [call for call in case.all_calls("reshape") if call.function]
    if needs and (len(calls) > 1 or not is_sure):
        shapes = {call: _sizes(case, call) or (None,) for call in calls}
        calls = [call for call, shape in shapes.items() if known_count(shape) == needs or is_sure and None in shape]
    return only_one(calls)


def feeds_a_model(need: Requirement) -> bool:
    case = need.case
    runs = following_calls(case, need.site, *RUNS) if need.site else []
    for call in runs:
        if need.site in calls_behind(given(call, "x")) and is_model(case, call.receiver):
            return True
    taken = [(value.shape or ())[1:] for model in case.models for value in model.inputs]
    return need.wants.rank > 2 and need.wants.sizes[1:] in taken
