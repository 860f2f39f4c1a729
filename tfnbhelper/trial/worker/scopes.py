"""Catches the values with which edited code really runs, also in a graph, and changes nothing of that code."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from tfnbhelper.evidence.introspection import loaded
from tfnbhelper.trial.worker.libraries import np, tf

Scope = dict[str, Any]
_MOST_KEPT = 3
_ANY_SIZE = 3


def _is_symbolic(value: object) -> bool:
    return isinstance(value, tf.Tensor) and not hasattr(value, "_numpy")


class Scopes:
    """Of the frames that `is_wanted` knows. A function's are its arguments, and a cell's are all its variables."""

    def __init__(self, is_wanted: Callable[[FrameType], bool], names: set[str]) -> None:
        self.is_wanted, self._names = is_wanted, names
        self.real: list[Scope] = []
        self._traced: list[Scope] = []
        self.globals: Scope = {}

    def note(self, frame: FrameType) -> None:
        if len(self.real) >= _MOST_KEPT:
            return
        self.globals = frame.f_globals
        scope = {name: value for name, value in frame.f_locals.items() if name in self._names}
        leaves = tf.nest.flatten(scope)
        symbolic = [leaf for leaf in leaves if _is_symbolic(leaf)]
        if not symbolic:
            self.real.append(scope)
            return
        self._traced.append(scope)
        # XLA cannot call back into Python.
        in_xla = loaded("tensorflow.python.ops.control_flow_util").GraphOrParentsInXlaContext(symbolic[0].graph)
        if not in_xla:
            tf.numpy_function(lambda *arrays: self._ran_with(scope, iter(arrays)), symbolic, [])

    def _ran_with(self, scope: Scope, arrays: Iterator[Any]) -> list[Any]:
        if len(self.real) < _MOST_KEPT:
            self.real.append(_filled(scope, lambda _: tf.constant(np.array(next(arrays)))))
        return []

    def made_up(self) -> list[Scope]:
        """For a graph that was traced and never run."""
        numbers = np.random.default_rng(0)

        def drawn(tensor: Any) -> Any:
            shape = [_ANY_SIZE if size is None else size for size in tensor.shape.as_list()]
            return tf.cast(numbers.uniform(0, 2, shape), tensor.dtype)

        with suppress(Exception):
            return [_filled(scope, drawn) for scope in self._traced[-1:]]
        return []


def _filled(scope: Scope, value_for: Callable[[Any], Any]) -> Scope:
    leaves = [value_for(leaf) if _is_symbolic(leaf) else leaf for leaf in tf.nest.flatten(scope)]
    return dict(tf.nest.pack_sequence_as(scope, leaves))


@contextmanager
def catching(every: list[Scopes]) -> Iterator[None]:
    """AutoGraph compiles a function anew from its text, so a probe in the code would be lost. A trace is not."""

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        for scopes in every:
            if scopes.is_wanted(frame):
                with suppress(Exception):
                    scopes.note(frame)
        return None

    earlier = sys.gettrace()
    sys.settrace(on_call if every else earlier)
    try:
        yield
    finally:
        sys.settrace(earlier)
