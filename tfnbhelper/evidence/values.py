"""A read-only view of one live object: its kind, shape and dtype."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tfnbhelper.evidence.introspection import (
    ancestry,
    class_name,
    classes,
    fields,
    flatten,
    function_name,
    loaded,
    mapping,
    package,
    read,
    sequence,
)
from tfnbhelper.evidence.statistics import Statistics, as_array, statistics
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.shapes import count

_MOST_ITEMS = 64
_MOST_ROWS = 1_000_000
_KINDS = (
    ("array", {"ndarray"}),
    ("tensor", {"EagerTensor", "_EagerTensorBase"}),
    ("variable", {"Variable", "KerasVariable"}),
    ("symbolic", {"KerasTensor", "Tensor", "TensorSpec", "RaggedTensorSpec", "SparseTensorSpec"}),
    ("tensor", {"RaggedTensor", "SparseTensor"}),
    ("table", {"DataFrame", "Series"}),
    ("dataset", {"DatasetV2"}),
    ("model", {"Model"}),
    ("optimizer", {"BaseOptimizer", "_BaseOptimizer", "OptimizerV2"}),
    ("metric", {"Metric"}),
    ("layer", {"Layer"}),
    ("strategy", {"StrategyBase"}),
    ("shape", {"TensorShape"}),
    ("number", {"int", "float", "number"}),
    ("text", {"str"}),
    ("list", {"list"}),
    ("tuple", {"tuple"}),
    ("dict", {"dict", "_DictWrapper"}),
    ("tf.function", {"PolymorphicFunction", "GenericFunction"}),
    ("function", {"function", "method"}),
    ("class", {"type"}),
    ("module", {"module"}),
    ("none", {"NoneType"}),
)
TENSOR_KINDS = frozenset({"array", "tensor", "variable", "symbolic", "table"})


def kind_of(obj: object) -> str:
    names = ancestry(obj)
    return next((kind for kind, marks in _KINDS if names & marks), "other")


def plain_shape(shape: Any) -> Shape | None:
    if "TensorShape" in ancestry(shape):
        return None if shape.rank is None else tuple(shape.as_list())
    if not {list, tuple} & set(classes(shape)):
        return None
    sizes = sequence(shape)
    if any(ancestry(size) & {"float", "inexact"} for size in sizes):
        return None
    return tuple(int(size) if kind_of(size) == "number" else None for size in sizes)


def dtype_name(dtype: Any) -> str | None:
    if dtype is None or type(dtype) is str:
        return dtype
    name = read(dtype, "name")
    name = name if type(name) is str else "object"
    return "string" if name.startswith(("str", "bytes")) else name.removesuffix("_ref")


@dataclass(eq=False)
class Value:
    """Without `live`, only what the source or the message says of it is known."""

    kind: str
    shape: Shape | None = None
    dtype: str | None = None
    live: Any = field(default=None, repr=False)
    made_from: str = ""  # the type of the nested lists that an array was made from
    replicas: tuple[Value, ...] = ()  # of a value that has a part on each. The other fields are then the first part's

    @classmethod
    def of(cls, obj: object) -> Value:
        if ancestry(obj) & {"PerReplica", "PerReplicaSpec"}:
            parts = tuple(map(cls.of, sequence(read(obj, "_values") or read(obj, "_value_specs"))))
            return replace(parts[0], replicas=parts) if parts else cls("other", live=obj)
        kind = kind_of(obj)
        if kind not in TENSOR_KINDS:
            return cls(kind, live=obj)
        dtype = dtype_name(read(obj, "dtype"))
        if kind == "table" and dtype is None:
            dtype = _common_dtype({dtype_name(column) for column in read(obj, "dtypes")})
        return cls(kind, plain_shape(read(obj, "shape")), dtype, obj)

    @property
    def is_tensor(self) -> bool:
        return self.kind in TENSOR_KINDS

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def size(self) -> int | None:
        return None if self.shape is None else count(self.shape)

    @property
    def picture_shape(self) -> Shape | None:
        """That of the array which a picture of PIL would give."""
        own = fields(self.live) if package(type(self.live)) == "PIL" else {}
        size = plain_shape(own.get("_size"))
        mode = own.get("_mode", own.get("mode"))
        if not size or type(mode) is not str:
            return None
        return (*size[::-1], len(mode)) if mode in ("RGB", "RGBA", "LA", "CMYK") else size[::-1]

    @property
    def type_name(self) -> str:
        return self.made_from or class_name(type(self.live))

    def is_a(self, *library_classes: str) -> bool:
        return bool(ancestry(self.live) & set(library_classes))

    def same_as(self, other: Value | None) -> bool:
        return other is not None and self.live is not None and self.live is other.live

    @property
    def name(self) -> str:
        """A function's name, or an object's class name."""
        return function_name(self.live)

    @property
    def integer(self) -> int | None:
        return int(self.live) if self.kind == "number" and self.is_a("int", "integer") else None

    @property
    def number(self) -> float | None:
        return float(self.live) if self.kind == "number" else None

    @property
    def is_live(self) -> bool:
        return self.live is not None

    @property
    def text(self) -> str | None:
        return str.__str__(self.live) if self.kind == "text" else None

    @property
    def length(self) -> int | None:
        if self.shape:
            return self.shape[0]
        if self.is_a("ListWrapper"):
            return len(sequence(self.live))
        base = next((cls for cls in (list, tuple, dict) if cls in classes(self.live)), None)
        return base.__len__(self.live) if base else None

    @cached_property
    def items(self) -> list[Value]:
        """The first members of a list, tuple or dict."""
        members = sequence(self.live) or list(mapping(self.live).values())
        return [Value.of(member) for member in members[:_MOST_ITEMS]]

    @property
    def keys(self) -> list[str]:
        return [key for key in mapping(self.live) if type(key) is str]

    @property
    def leaves(self) -> list[Value]:
        """The tensors in a nest of lists, tuples and dicts."""
        if self.is_tensor:
            return [self]
        return [value for leaf in flatten(self.live) if (value := Value.of(leaf)).is_tensor]

    @property
    def as_shape(self) -> Shape | None:
        """The sizes that a shape argument spells out."""
        if self.kind in ("tensor", "array") and self.rank == 1 and (self.size or 0) <= 16:
            numbers = self.live.numpy() if self.kind == "tensor" else self.live
            return plain_shape(numbers.tolist()) if (self.dtype or "").startswith("int") else None
        return (self.integer,) if self.integer is not None else plain_shape(self.live)

    @cached_property
    def lengths(self) -> list[int]:
        """The distinct lengths of the rows of a list or of an object array."""
        rows = sequence(self.live)
        if self.kind in ("array", "table") and self.dtype == "object" and self.rank == 1:
            rows = list(self.live[:_MOST_ROWS])
        array = fields(loaded("numpy")).get("ndarray")
        plain = {len(row) for row in rows[:_MOST_ROWS] if type(row) in (list, tuple) or type(row) is array and row.ndim}
        others = (Value.of(row).length for row in rows[: _MOST_ITEMS * 16] if type(row) not in (list, tuple, array))
        return sorted(plain | {length for length in others if length is not None})

    @property
    def columns(self) -> dict[str, str]:
        """A DataFrame's columns and their dtypes."""
        if not self.is_a("DataFrame"):
            return {}
        dtypes = read(self.live, "dtypes").items()
        return {name: dtype_name(dtype) or "" for name, dtype in dtypes if type(name) is str}

    @property
    def column_names(self) -> list[object]:
        return list(read(self.live, "columns")) if self.is_a("DataFrame") else []

    def column(self, index: int) -> Value:
        array = as_array(self.live) if self.rank == 2 else None
        return Value.of(array[:, index] if array is not None and abs(index) < array.shape[1] else None)

    def attribute(self, *path: str) -> Value:
        return Value.of(read(self.live, *path))

    @cached_property
    def statistics(self) -> Statistics | None:
        return None if self.kind == "symbolic" else statistics(self.live)


def _common_dtype(dtypes: set[str | None]) -> str | None:
    if len(dtypes) == 1:
        return next(iter(dtypes))
    return "float64" if all((d or "").startswith(("int", "uint", "float")) for d in dtypes) else "object"
