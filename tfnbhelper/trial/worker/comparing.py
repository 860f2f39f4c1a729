"""For a fix that promises speed: the same results, in less time."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tfnbhelper.evidence.reading import loaded
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import Value
from tfnbhelper.trial.job import Result

_RUNS = 3


@dataclass(frozen=True)
class Timing:
    seconds: float
    results: list[Any]
    repeatable: bool


def _agree(first: list[Any], second: list[Any]) -> bool:
    close = loaded("numpy").allclose
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(a.shape == b.shape and close(a, b, 1e-4, 1e-5, True) for a, b in pairs)


def timed(run: Callable[[], object], namespace: Mapping[str, Any], names: Iterable[str]) -> Timing:
    """The best of a few runs, after one that has already paid for the tracing."""
    seconds, results = [], []
    for _ in range(_RUNS):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
        arrays = [as_array(leaf.live) for name in sorted(names) for leaf in Value.of(namespace.get(name)).leaves]
        results.append([array for array in arrays if array is not None and array.dtype.kind in "biuf"])
    return Timing(min(seconds), results[0], _agree(results[0], results[-1]))


def compared(before: Timing, after: Timing) -> Result:
    if not before.results or not before.repeatable:
        return Result("untried", "it runs, but gives no repeatable result to compare")
    if not _agree(before.results, after.results):
        return Result("withdrawn", "the results differ")
    speed_up = before.seconds / after.seconds
    if speed_up < 1:
        return Result("withdrawn", f"the results agree, but it runs at {speed_up:.2f} times the speed")
    return Result("passed", f"the results agree, and it is {speed_up:.1f} times as fast")
