"""For a fix that promises speed: the same results, in less time."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.message import say
from tfnbhelper.model.testimony import speaks_for
from tfnbhelper.source.history import History
from tfnbhelper.source.units import Statement
from tfnbhelper.trial.requests import Tried
from tfnbhelper.trial.worker.arrays import agree
from tfnbhelper.trial.worker.replay import Replay

_RUNS = 3
_ROUNDING = 1e-5  # the faster code may add in another order


@dataclass
class Timing:
    seconds: float
    results: list[Any]
    is_repeatable: bool


def timed(replay: Replay, statement: Statement, history: History) -> Timing:
    """The best of a few runs, after one that has already paid for the tracing."""
    seconds, results = [], []
    for _ in range(_RUNS):
        start = time.perf_counter()
        replay.session.run(statement, history)
        seconds.append(time.perf_counter() - start)
        made = Value.of([replay.namespace.get(name) for name in sorted(statement.effects.binds)])
        arrays = [as_array(leaf.live) for leaf in made.leaves]
        results.append([array for array in arrays if array is not None and array.dtype.kind in "biuf"])
    return Timing(min(seconds), results[0], agree(results[0], results[-1], _ROUNDING))


def compared(before: Timing, after: Timing) -> Tried:
    if not before.results or not before.is_repeatable:
        return Tried("untried", say("it runs, but gives no repeatable result to compare"))
    if not agree(before.results, after.results, _ROUNDING):
        return Tried("withdrawn", say("the results differ"))
    gain = before.seconds / after.seconds
    if gain < 1:
        return Tried("withdrawn", say("the results agree, but it runs at {gain:.2f} times the speed", gain=gain))
    return Tried(
        "passed",
        say("the results agree, and it is {gain:.1f} times as fast", gain=gain),
        testimony=speaks_for(say("The old code gives the same results.")),
    )
