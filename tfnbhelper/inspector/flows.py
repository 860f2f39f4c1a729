"""The views of a model and of a dataset: shapes flowing from stage to stage."""

from __future__ import annotations

import ast
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tfnbhelper.evidence.datasets import Stage
from tfnbhelper.evidence.models import Layer, Model, Use, describe, made_by
from tfnbhelper.evidence.values import Value
from tfnbhelper.inspector.variables import structure_text
from tfnbhelper.model.diagnosis import Location, Shape, shape_text
from tfnbhelper.model.views import Row, Table, View
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import constructor
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_MOST_STAGES = 200
_DEEPEST = 6


def place_text(location: Location | None) -> str:
    return str(location).replace("\\", "/").rpartition("/")[2] if location else ""


def weight_of(shapes: Iterable[Shape | None]) -> float:
    return math.log1p(sum(math.prod(size for size in shape or () if size) for shape in shapes))


def scaled(rows: list[Row]) -> tuple[Row, ...]:
    largest = max((row.weight or 0 for row in rows), default=0) or 1
    return tuple(replace(row, weight=(row.weight or 0) / largest) for row in rows)


def _walk(model: Layer, depth: int, opened: set[Layer]) -> Iterator[tuple[Use, int]]:
    opened.add(model)
    for use in Model(model.live).uses:
        if depth and use.layer.is_a("InputLayer"):
            continue
        yield use, depth
        if (use.layer.is_model or use.layer.custom) and use.layer not in opened:
            yield from _walk(use.layer, depth + 1, opened)


def model_view(name: str, value: Value, case: Case) -> View:
    model, calls = Model(value.live), case.calls_behind()
    walked = list(_walk(model, 0, set())) or [(Use(model, [], Layer(value.live).outputs), 0)]
    times = Counter(use.layer for use, _ in walked)
    rows, previous = [], None
    for use, depth in walked:
        layer = use.layer
        sources = [source for tensor in use.inputs if (source := made_by(tensor))]
        jumps = sources not in ([], [previous]) and not (depth and sources[0].is_a("InputLayer"))
        takes = shape_text(layer.built_for) if layer.built_for and not use.outputs else ""
        known = "unknown" if layer.built else "not built"
        shape = ", ".join(shape_text(output.shape) for output in use.outputs) or known
        made = (
            next((c for c in calls if c.last_identifier == "Input"), None)
            if layer.is_a("InputLayer") and len(model.inputs) == 1
            else None
        )
        made = made or constructor(case, layer, model, calls)
        count = f"{parameters:,}" if layer.built and (parameters := layer.parameters) else ""
        cells = (
            layer.name,
            describe(layer),
            takes,
            shape,
            count,
            ", ".join(s.name for s in sources) if jumps else "",
            place_text(made.location if made else None),
        )
        rows.append(Row(cells, depth, "shared" * (times[layer] > 1), weight_of(output.shape for output in use.outputs)))
        previous = layer
    note = (
        ""
        if model.outputs
        else "A model that is subclassed or not yet built declares no flow; these are its layers as they were made."
    )
    columns = ("layer", "type", "input", "output", "parameters", "fed by", "made at")
    return View(
        name,
        facts=(("parameters", f"{model.parameters:,}"),),
        table=Table(columns, scaled(rows), flow=True),
        note=note,
    )


def _stage_label(stage: Stage) -> str:
    detail = stage.function.__name__ if stage.function else stage.batch_size
    return f"{stage.method}({detail})" if detail else stage.method


def _branches(call: Ref | None, count: int) -> list[list[Ref]]:
    """The calls behind each dataset that `zip` or `concatenate` was given."""
    pending = [call.receiver, *call.args] if call and call.last_identifier == "concatenate" else call and call.args
    parts, is_in_order = [], True
    for given in filter(None, pending or []):
        made = resolve(given)
        parts += made.children("elts") or made.children("values") or [given]
        is_in_order &= not isinstance(made.node, ast.Dict)
    return [calls_behind(part) for part in parts] if len(parts) == count and is_in_order else [[]] * count


def _stage_rows(stage: Stage, calls: list[Ref], depth: int) -> list[Row]:
    """From the end, since a loader's own stages have no call of the user's."""
    names = ("from_generator", "list_files", "TFRecordDataset")
    loader = next((c for c in calls if "dataset_from" in c.last_identifier or c.last_identifier in names), None)
    rows: list[Row] = []
    while len(rows) < _MOST_STAGES:
        index = next((i for i in reversed(range(len(calls))) if calls[i].last_identifier == stage.method), None)
        made, calls = loader if index is None else calls[index], calls[:index]
        leaves, inputs = stage.element.leaves, stage.inputs
        sources = ", ".join(f"input {n + 1}" for n in range(len(inputs))) if len(inputs) > 1 else ""
        dtypes, place = ", ".join(leaf.dtype or "" for leaf in leaves), place_text(made.location if made else None)
        cells = (_stage_label(stage), structure_text(stage.element), dtypes, sources, place)
        rows.insert(0, Row(cells, depth, weight=weight_of(leaf.shape for leaf in leaves), starts=len(inputs) != 1))
        if len(inputs) != 1 or depth > _DEEPEST:
            break
        stage = inputs[0]
    branches: list[Row] = []
    for number, (source, behind) in enumerate(zip(inputs, _branches(made, len(inputs)), strict=True), 1):
        if len(inputs) > 1 and depth <= _DEEPEST:
            *earlier, last = _stage_rows(source, behind, depth + 1)
            branches += [*earlier, replace(last, badge=f"input {number}")]
    return branches + rows


def dataset_view(name: str, value: Value, case: Case) -> View:
    rows = _stage_rows(Stage(value.live), case.calls_behind(), 0)
    return View(name, table=Table(("stage", "element", "dtypes", "fed by", "made at"), scaled(rows), flow=True))
