"""The scale of some data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tfnbhelper.evidence.census import census
from tfnbhelper.evidence.introspection import loaded
from tfnbhelper.model.message import say

_SAMPLED_ROWS = 2000


@dataclass(frozen=True)
class Scale:
    """`mean` and `spread` are those of each column of a table, and of all values of anything else."""

    low: float
    high: float
    mean: Any
    spread: Any

    @property
    def size(self) -> float:
        return float(((self.mean**2 + self.spread**2) ** 0.5).max())

    def __str__(self) -> str:
        return say("{low:.3g} to {high:.3g}", low=self.low, high=self.high)


def scale_of(values: Any) -> Scale | None:
    found = census(values)
    np = loaded("numpy")
    if found.low is None or not values.ndim:
        return None
    rows = max(min(_SAMPLED_ROWS, 4_000_000 * len(values) // values.size), 1)
    some = values[:: max(len(values) // rows, 1)].astype("float64")
    finite = np.ma.masked_invalid(some if some.ndim == 2 else some.reshape(-1, 1))
    return Scale(found.low, found.high, finite.mean(0).filled(0), finite.std(0).filled(0))
