"""The stages of a tf.data pipeline, read without consuming it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from tfnbhelper._walks import last_of, only_one
from tfnbhelper.evidence.introspection import ancestry, class_name, fields, read, sequence
from tfnbhelper.evidence.stack import Frame
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import Value, kind_of

_MOST_STAGES = 200
_METHODS = {
    "tensor_slice": "from_tensor_slices",
    "tensor": "from_tensors",
    "t_f_record": "TFRecordDataset",
    "text_line": "TextLineDataset",
    "parallel_map": "map",
    "parallel_batch": "batch",
    "parallel_interleave": "interleave",
    "options": "with_options",
}


@dataclass(frozen=True, eq=False)
class Stage:
    live: Any

    @property
    def method(self) -> str:
        """The call that makes such a stage: `map`, `batch`, `from_tensor_slices`."""
        name = re.sub(r"^_|Dataset(V\d)?$", "", class_name(type(self.live)))
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
        return _METHODS.get(name, name)

    @property
    def element(self) -> Value:
        return element_of(Value.of(self.live))

    @property
    def batch_size(self) -> int | None:
        size = as_array(fields(self.live).get("_batch_size"))
        return None if size is None else int(size)

    @property
    def function(self) -> FunctionType | None:
        function = read(self.live, "_map_func", "_func")
        return function if type(function) is FunctionType else None

    @property
    def inputs(self) -> list[Stage]:
        inputs = read(self.live, "_inputs")
        return [Stage(x) for x in (inputs() if inputs else []) if kind_of(x) == "dataset"]

    @property
    def graph(self) -> Any:
        return read(self.live, "_map_func", "_function", "graph")

    @property
    def tensors(self) -> list[Value]:
        """The data that `from_tensor_slices` holds."""
        return [Value.of(tensor) for tensor in sequence(fields(self.live).get("_tensors"))]


def element_of(dataset: Value) -> Value:
    """The structure of one element, with a symbolic tensor for each part."""
    return dataset.attribute("element_spec")


def stages(dataset: Value) -> list[Stage]:
    """From the source to the last stage."""
    found: list[Stage] = []
    pending = [Stage(dataset.live)] if dataset.kind == "dataset" else []
    while pending and len(found) < _MOST_STAGES:
        found.append(pending.pop())
        pending += found[-1].inputs
    return found[::-1]


def _last_dataset(objects: list[object]) -> Value | None:
    return last_of([Value.of(obj) for obj in objects if kind_of(obj) == "dataset"])


def iterated_dataset(frames: list[Frame]) -> Value | None:
    own = _last_dataset([read(f.owner, "_dataset") for f in frames if "OwnedIterator" in ancestry(f.owner)])
    if own or not any("DistributedIterator" in ancestry(frame.owner) for frame in frames):
        return own
    # A distributed iterator does not know its dataset.
    scopes = [scope for frame in frames if frame.user for scope in (frame.locals, frame.globals)]
    known = {
        id(obj): found for scope in scopes for obj in list(scope.values()) if (found := undistributed(Value.of(obj)))
    }
    return only_one(list(known.values()))


def undistributed(value: Value) -> Value | None:
    """The pipeline that a strategy spreads over its replicas."""
    original = value.attribute("_original_dataset") if value.is_a("DistributedDataset") else None
    return original if original and original.kind == "dataset" else None


def mapped_dataset(frames: list[Frame]) -> Value | None:
    """The dataset whose `map` was being traced."""
    return _last_dataset([f.owner for f in frames if f.function in ("map", "filter", "flat_map", "interleave")])
