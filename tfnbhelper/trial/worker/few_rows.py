"""The least data that a large network is tried on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tfnbhelper.evidence.models import Layer
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import Value
from tfnbhelper.trial.worker.libraries import tf

_MOST_LAYERS = 40
_MOST_WEIGHTS = 5_000_000
_ROWS = 2


def is_heavy(model: Any) -> bool:
    whole = Layer(model)
    return len(whole.layers) > _MOST_LAYERS or whole.parameters > _MOST_WEIGHTS


def _few_of_arrays(arrays: Any) -> Any:
    """The rows with the extreme labels. Arrays that differ in their number of rows must fail as they are."""
    parts = [as_array(part) for part in tf.nest.flatten(arrays) if part is not None]
    if not parts or any(part is None or not part.ndim or len(part) != len(parts[0]) for part in parts):
        return arrays
    labels = next((part for part in parts[1:] if part.ndim == 1 and part.dtype.kind in "iuf"), None)
    rows = [0, len(parts[0]) - 1] if labels is None else [labels.argmin(), labels.argmax()]
    return tf.nest.map_structure(lambda part: None if part is None else as_array(part)[rows], arrays)


def _few_of(data: Any) -> Any:
    value = Value.of(data)
    if value.is_a("PyDataset", "Sequence"):
        return tf.data.Dataset.from_tensors(_few_of_arrays(tuple(data[0])))
    if value.kind == "dataset":
        is_batched = all(spec.shape.rank and spec.shape[0] is None for spec in tf.nest.flatten(data.element_spec))
        if is_batched:
            return data.take(1).map(lambda *batch: tf.nest.map_structure(lambda part: part[:_ROWS], batch))
    return _few_of_arrays(data) if value.kind in ("tuple", "list") else data


def with_few_rows(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `fit` or `evaluate` that change."""
    names = [name for name in ("x", "y", "sample_weight") if arguments.get(name) is not None]
    if names == ["x"]:
        changed = {"x": _few_of(arguments["x"])}
    else:
        changed = dict(zip(names, _few_of_arrays([arguments[name] for name in names]), strict=True))
    if arguments.get("validation_data") is not None:
        changed["validation_data"] = _few_of(arguments["validation_data"])
    return changed | {name: 1 for name in ("steps_per_epoch", "validation_steps", "steps") if arguments.get(name)}
