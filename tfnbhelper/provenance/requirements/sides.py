"""Where the trail of a value goes on, when Keras and not the user's code has passed it."""

from __future__ import annotations

import ast

from tfnbhelper.evidence.values import Value
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, run_call, run_data
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.layers import applying_call, failing_model
from tfnbhelper.provenance.requirements.requirement import Side
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref


def model_roots(case: Case) -> list[Ref | None]:
    """The expressions behind which the failing model was built."""
    if call := run_call(case):
        return [call.receiver]
    applied = [applying_call(case, call) for call in case.layer_calls[:1]]
    return [call.func for call in applied if call] or [site.expression for site in case.sites[-1:]]


def model_and_input_roots(case: Case) -> list[Ref | None]:
    data = model_input(case)
    return [*model_roots(case), data.ref if data else None]


def _parameters_behind(ref: Ref | None) -> set[int]:
    """The places of those that no call of the user's has filled."""
    places = set()
    for name in lineage(ref):
        found = definition(name)
        if found and not found.value and isinstance(found.target.node, ast.arg):
            parameters = [parameter for parameter in found.target.parent.args if parameter.text != "self"]
            places |= {place for place, parameter in enumerate(parameters) if parameter == found.target}
    return places


def side_of(case: Case, data: Data) -> Side:
    """Behind the parameters of a loss stand the labels and the model, and behind a layer's the model and its input."""
    roots = [data.ref]
    places = _parameters_behind(data.ref)
    labels = run_data(case, "y")
    if places and labels and case.run and (case.loss or not case.layer_calls):
        roots += [labels.ref] if 0 in places else []
        roots += model_roots(case) if places != {0} else []
    elif places:
        roots += model_and_input_roots(case)
    return Side(case, data.label, data.shape, roots, data, failing_model(case))


def side_at(case: Case, ref: Ref | None, value: Value | None, name: str = "") -> Side:
    return side_of(case, Data(ref, value, value, name=name))
