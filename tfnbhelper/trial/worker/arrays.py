"""What several checks ask of arrays and weights."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tfnbhelper.evidence.introspection import loaded
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.trial.worker.libraries import tf


def agree(first: list[Any], second: list[Any], rounding: float = 1e-6) -> bool:
    """Whether two lists hold the same arrays."""

    def same(a: Any, b: Any) -> Any:
        if a.dtype.kind == b.dtype.kind == "f":
            return loaded("numpy").allclose(a, b, 1e-4, rounding, equal_nan=True)
        return (a == b).all()

    return [a.shape for a in first] == [b.shape for b in second] and all(map(same, first, second))


def tapes() -> Any:
    return loaded("tensorflow.python.eager.record") or loaded("tensorflow.python.eager.tape")


def is_on_tape(obj: object) -> bool:
    """Whether gradients flow through it, as they do through a model's output and not through its target."""
    return isinstance(obj, tf.Tensor) and bool(tapes().should_record_backprop([obj]))


def _digest(variable: Any) -> int | None:
    with tf.init_scope():
        values = as_array(variable)
    return None if values is None else hash(values.tobytes())


class Weights:
    """Remembers variables as they were when they were first noted."""

    def __init__(self) -> None:
        self.noted: dict[int, Any] = {}
        self._digests: dict[int, int] = {}

    def note(self, variables: Iterable[Any]) -> None:
        for variable in variables:
            if id(variable) not in self.noted and (digest := _digest(variable)) is not None:
                self.noted[id(variable)], self._digests[id(variable)] = variable, digest

    @property
    def have_moved(self) -> bool:
        return any(_digest(variable) != self._digests[key] for key, variable in self.noted.items())
