"""Code that makes up data of the shape and type of some real data, in about its range."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from tfnbhelper.evidence.census import census, is_numeric
from tfnbhelper.evidence.datasets import element_of, stages
from tfnbhelper.evidence.introspection import loaded, sequence
from tfnbhelper.evidence.statistics import as_array, statistics
from tfnbhelper.evidence.values import Value
from tfnbhelper.sharing.filter import Filter, rounded

_MOST_VALUES = 20_000_000
_ROWS_OF_LARGE = 64
_MOST_PARTS = 8
_MOST_COLUMNS_NAMED = 60
_MOST_LOOKED_AT = 10_000


class CannotStandIn(Exception):
    """The value is not plain data."""


class StandIns:
    """`large` are the numbers of rows that are cut down, alike in all the data."""

    def __init__(self, values: list[Value], public: Filter) -> None:
        self._public = public
        leaves = [leaf for value in values for leaf in value.leaves]
        self._large = {leaf.length for leaf in leaves if (leaf.size or 0) > _MOST_VALUES}

    def _shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (_ROWS_OF_LARGE, *shape[1:]) if shape and shape[0] in self._large else shape

    def code(self, value: Value) -> str:
        if value.kind == "number":
            return self._number(value)
        if value.kind == "table":
            return self._table(value)
        if value.kind in ("array", "tensor") and not value.is_a("RaggedTensor", "SparseTensor"):
            code = self._array(as_array(value.live))
            return f"tf.constant({code})" if value.kind == "tensor" else code
        if value.kind == "dataset":
            return self._dataset(value)
        if value.kind == "dict" and len(value.keys) == value.length and len(value.keys) <= _MOST_PARTS:
            return self._dict(value, self.code)
        if value.kind in ("list", "tuple"):
            code = self._list(sequence(value.live))
            return code if value.kind == "list" else f"tuple({code})"
        raise CannotStandIn

    def _dict(self, value: Value, code: Callable[[Value], str]) -> str:
        pairs = zip(value.keys, value.items, strict=True)
        return "{" + ", ".join(f"{self._label(key)!r}: {code(part)}" for key, part in pairs) + "}"

    def _number(self, value: Value) -> str:
        if value.integer is not None:
            return repr(self._public.number(value.integer))
        number = float(self._public.number(value.number or 0))
        return repr(number) if math.isfinite(number) else f'float("{number}")'

    def _label(self, label: object, position: int = 0) -> object:
        """A column or a key. One that is a number or a date is data too, unless it only counts the columns."""
        value = Value.of(label)
        if value.kind == "tuple":
            return tuple(self._label(part.live, position) for part in value.items)
        if value.text is not None:
            return self._public.data_name(value.text)
        if (number := value.integer) is not None and (abs(number - position) < 3 or self._public.is_known(number)):
            return number
        return None if label is None else 10_000 + position

    def _ends(self, low: float, high: float) -> tuple[float, float]:
        ends = self._public.number(low), self._public.number(high)
        if low == high or ends[0] < ends[1]:
            return ends
        low, high = sorted((ends[0], rounded(ends[0] * 2)))
        return low, high

    def _array(self, array: Any) -> str:
        if array is None:
            raise CannotStandIn
        shape = self._shape(array.shape)
        dtype = "str" if array.dtype.kind == "U" else array.dtype.name
        if not is_numeric(array):
            return self._objects(array, shape)
        found = census(array)
        sample = statistics(array)
        if not found.finite or not sample:
            return f"np.full({shape}, np.nan).astype({dtype!r})"
        if found.not_finite or not sample.whole:
            low, high = self._ends(found.low, found.high)
            return f"rng.uniform({low}, {high}, {shape}).astype({dtype!r})"
        if sample.one_hot:
            return f"np.eye({shape[-1]}, dtype={dtype!r})[np.resize(np.arange({shape[-1]}), {shape[:-1]})]"
        if found.low in (0, 1) and sample.distinct == found.high - found.low + 1:
            self._public.count_classes(int(found.high) + 1)
        low, high = map(int, self._ends(int(found.low), int(found.high)))
        steps = f"np.linspace({high}, {low}, {min(high - low + 1, math.prod(shape), 1000)}).round()"
        return f"np.resize({steps}, {shape}).astype({dtype!r})"

    def _objects(self, array: Any, shape: tuple[int, ...]) -> str:
        cells = array.ravel()[:_MOST_LOOKED_AT].tolist()
        if array.dtype.kind in "Mm":
            return f"np.resize(np.arange({shape[0]}), {shape}).astype({array.dtype.name!r})"
        if all(type(cell) in (str, bytes) for cell in cells):
            prefix = "b" if cells and type(cells[0]) is bytes else ""
            dtype = ", dtype=object" if array.dtype.kind == "O" else ""
            texts = f'[{prefix}"text %d" % n for n in range({min(len(set(cells)), 100)})]'
            return f"np.resize(np.array({texts}{dtype}), {shape})"
        if array.ndim == 2:
            columns = (self._objects(column, shape[:1]) for column in array.T[:_MOST_COLUMNS_NAMED])
            return f"np.column_stack([{', '.join(columns)}])"
        if all(Value.of(cell).kind == "number" for cell in cells):
            return self._array(array.astype("float64")) + ".astype(object)"
        if any(type(cell) is str for cell in cells):
            return f'np.resize(np.array(["text", np.nan], dtype=object), {shape})'
        return f"np.array({self._list(list(array))}, dtype=object)"

    def _list(self, members: list[Any]) -> str:
        np = loaded("numpy")
        values = [Value.of(member) for member in members[:_MOST_LOOKED_AT]]
        if not members:
            return "[]"
        if {value.kind for value in values} in ({"number"}, {"text"}):
            return self._array(np.array(members)) + ".tolist()"
        if len(members) <= _MOST_PARTS:
            return "[" + ", ".join(map(self.code, values)) + "]"
        unlike = {(value.kind, value.shape or value.length): value for value in values}
        return f"([{', '.join(map(self.code, list(unlike.values())[:3]))}] * {len(members)})[:{len(members)}]"

    def _table(self, value: Value) -> str:
        table = value.live
        if value.rank == 1:
            return f"pd.Series({self._array(table.to_numpy())}, name={self._label(table.name)!r})"
        names = [self._label(name, at) for at, name in enumerate(value.column_names)]
        if len(names) > _MOST_COLUMNS_NAMED and value.dtype != "object":
            return f"pd.DataFrame({self._array(table.to_numpy())}, columns={names!r})"
        columns = (f"    {name!r}: {self._array(table.iloc[:, at].to_numpy())},\n" for at, name in enumerate(names))
        return "pd.DataFrame({\n" + "".join(columns) + "})"

    def _dataset(self, value: Value) -> str:
        """Reading it would consume it, so only its shapes and types are kept."""
        batch = next((stage.batch_size for stage in reversed(stages(value)) if stage.batch_size), None)
        element = element_of(value)
        is_batched = bool(batch) and all(leaf.shape and leaf.shape[0] is None for leaf in element.leaves)
        rows = 2 * (batch or 4) if is_batched else 8
        made = f"tf.data.Dataset.from_tensor_slices({self._element(element, rows, is_batched)})"
        return f"{made}.batch({batch})" if is_batched else made

    def _element(self, element: Value, rows: int, is_batched: bool) -> str:
        if element.kind == "tuple":
            return "(" + "".join(self._element(part, rows, is_batched) + ", " for part in element.items) + ")"
        if element.kind == "dict":
            return self._dict(element, lambda part: self._element(part, rows, is_batched))
        if element.shape is None or None in element.shape[is_batched:]:
            raise CannotStandIn
        shape = (rows, *element.shape[is_batched:])
        return f'tf.fill({shape}, "text")' if element.dtype == "string" else f"tf.zeros({shape}, {element.dtype!r})"
