"""An id beyond the classes of a loss or an encoder, or beyond the rows of an Embedding."""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper._walks import first_of, last_of, present
from tfnbhelper.evidence.datasets import stages
from tfnbhelper.evidence.statistics import Statistics
from tfnbhelper.library.calls import argument, first_argument
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, run_data, uses
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.layers import building_calls, constructor, failing_model
from tfnbhelper.provenance.requirements.of_losses import labels_and_output
from tfnbhelper.provenance.requirements.requirement import Requirement, Side
from tfnbhelper.provenance.requirements.sides import side_of


def _of_range(need: Requirement, seen: list[int], numbers: Statistics | None) -> Requirement:
    known = [int(bound) for bound in (numbers.low, numbers.high) if bound is not None] if numbers else []
    return replace(need, about="range", told=(min(known or seen), max(known or seen)), numbers=numbers)


def read_labels(case: Case) -> Requirement | None:
    said = case.match_message(
        r"label value of (-?\d+) which is outside the valid range of \[0, (\d+)\)(?:\.\s+Label values: ([-\d ]+))?"
    )
    if not said:
        return None
    labels = run_data(case, "y") or Data(role="y")
    need = labels_and_output(case)
    need = need or Requirement("loss", say("the loss"), side_of(case, labels), Side(case, say("model output")), None)
    need.wants.shape = (*(need.wants.sizes[:-1] or (None,)), int(said[2]))
    seen = [int(word) for word in [said[1], *(said[3] or "").split()] if word != "-"]
    # A batch need not have every class, so the array that it came from is asked first.
    source = case.facts(need.has.origin)
    numbers = source.statistics if source.is_tensor else None
    covers = numbers and numbers.whole and (numbers.low or 0) <= min(seen) and max(seen) <= (numbers.high or 0)
    return _of_range(need, seen, numbers if covers else need.numbers)


def read_encoder(case: Case) -> Requirement | None:
    said = case.match_message(r"index (\d+) is out of bounds for axis 1 with size (\d+)")
    call = case.call("to_categorical") if said and case.in_framework else None
    labels = first_argument(call)
    size = argument(call, "num_classes")
    if not said or not labels or not size:
        return None
    inner = [frame.value(name) for frame in case.evidence.frames if frame.function == "to_categorical" for name in "xy"]
    value = first_of(value for value in (case.value(labels), *inner) if value and value.statistics)
    data = Data(labels, value, value, "y")
    wants = Side(case, "", (int(said[2]),), declaration=size)
    numbers = data.numbers
    need = Requirement("encoder", "to_categorical", side_of(case, data), wants, call)
    return _of_range(need, [int(said[1])], numbers if numbers and not numbers.sampled else None)


def read_embedding(case: Case) -> Requirement | None:
    said = case.match_message(r"indices\[[\d,]*\] = (-?\d+) is not in \[0, (\d+)\)")
    if not said or case.direct_op:
        return None
    token, rows = map(int, said.groups())
    model = failing_model(case)
    layers = [call.layer for call in case.layer_calls[-1:]] + (model.layers if model else [])
    tables = [layer for layer in layers if layer.is_a("Embedding") and layer.setting("input_dim") == rows]
    tables.sort(key=lambda layer: not case.op or layer.name not in case.op.node.split("/"))
    made = constructor(case, tables[0]) if tables else last_of(building_calls(case, "Embedding"))
    size = argument(made, "input_dim")
    if not tables and not case.match_message("(?i)embedding") and case.integer(size) != rows:
        return None
    data = model_input(case) or Data()
    need = Requirement("embedding", "Embedding", side_of(case, data), Side(case, "", (rows,), declaration=size), made)
    return _of_range(need, [token, _highest_id(case, data, token)], None)


def _highest_id(case: Case, data: Data, token: int) -> int:
    """Of all the data that the cell gives the model, as far as it can be told from that of other tables."""
    wholes = present(map(case.value, uses(case, data))) or filter(None, [data.whole])
    values = [
        v for whole in wholes for v in (stages(whole)[0].tensors[:1] if whole.kind == "dataset" else whole.leaves)
    ]
    model = failing_model(case)
    has_several_inputs = bool(model and len(model.inputs) > 1)
    if model and not has_several_inputs and sum(layer.is_a("Embedding") for layer in model.layers) > 1:
        return token  # each table reads its own part of the input
    highs = [int(v.statistics.high or 0) for v in values if v.statistics and v.statistics.whole]
    return (min if has_several_inputs else max)((high for high in highs if high >= token), default=token)
