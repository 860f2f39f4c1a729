"""Exact figures of an array of any size, read in chunks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from tfnbhelper._walks import first_of
from tfnbhelper.evidence.introspection import loaded

CHUNK = 1 << 18  # small enough to stay in the processor's cache


@dataclass(frozen=True)
class Census:
    """`low` and `high` are those of the finite values, and None if there are none."""

    low: Any = None
    high: Any = None
    nans: int = 0
    infinities: int = 0
    first_not_finite: tuple[int, ...] | None = None
    total: float = 0.0  # of the finite values, where it was asked for
    finite: int = 0

    @property
    def not_finite(self) -> int:
        return self.nans + self.infinities


def is_numeric(array: Any) -> bool:
    return array is not None and (array.dtype.kind in "biuf" or is_narrow_float(array))


def is_narrow_float(array: Any) -> bool:
    """bfloat16 and its kin, which NumPy does not count among its floats."""
    return "float" in array.dtype.name and not issubclass(array.dtype.type, loaded("numpy").floating)


def chunks(array: Any, at: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Views of the array in its own order, each with the index of its first row."""
    if not array.ndim:
        array = array.reshape(1)
    row = math.prod(array.shape[1:])
    if row > CHUNK:
        for index in range(len(array)):
            yield from chunks(array[index], (*at, index))
        return
    rows = CHUNK // max(row, 1)
    for start in range(0, len(array) if row else 0, rows):
        part = array[start : start + rows]
        yield (*at, start), part.astype("float32") if is_narrow_float(part) else part


def together(parts: list[Census]) -> Census:
    ends = [end for part in parts if part.finite for end in (part.low, part.high)]
    return Census(
        min(ends, default=None),
        max(ends, default=None),
        sum(part.nans for part in parts),
        sum(part.infinities for part in parts),
        first_of(part.first_not_finite for part in parts),
        sum(part.total for part in parts),
        sum(part.finite for part in parts),
    )


def census(array: Any, adding: bool = False) -> Census:
    if not is_numeric(array):
        return Census()
    with loaded("numpy").errstate(all="ignore"):
        return together([_of_chunk(at, part, adding) for at, part in chunks(array)])


def _of_chunk(at: tuple[int, ...], part: Any, adding: bool) -> Census:
    np = loaded("numpy")
    low = part.min()
    high = part.max()
    if np.isfinite(low) and np.isfinite(high):
        total = float(part.sum(dtype="float64")) if adding else 0
        return Census(low.item(), high.item(), total=total, finite=part.size)
    is_finite = np.isfinite(part)
    nans = int(np.isnan(part).sum())
    row, *rest = map(int, np.unravel_index(is_finite.argmin(), part.shape))
    found = census(part[is_finite], adding)
    first = (*at[:-1], at[-1] + row, *rest)
    return replace(found, nans=nans, infinities=part.size - found.finite - nans, first_not_finite=first)
