"""Keeps training short, and notes its loss."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

from tfnbhelper.trial.worker.few_rows import is_heavy, with_few_rows
from tfnbhelper.trial.worker.hooks import add_callback
from tfnbhelper.trial.worker.libraries import np, tf

# "one step" runs one batch forward and learns nothing.
Depth = Literal["one step", "eager", "graph"]
_GRACE_SECONDS = 0.4
_SECONDS_WITHOUT_A_STEP = 2  # a loop that trains nothing may be building the model
_FEWEST_STEPS = 2
_FEW_BATCHES = 8  # so few run to their end, where the short batch is


class Bounds:
    """A tick is one batch or one pass of a loop. Nothing is cut short before `fewest_ticks` of them."""

    def __init__(self) -> None:
        self._depth: Depth = "graph"
        self._gradients = 0
        # While it is set, `fit` runs as it was written, and loops that take steps end when it says so.
        self.is_spent: Callable[[], bool] | None = None
        self.needs_graph = self.ran_eagerly = False
        self.begin(0)

    @contextmanager
    def at_depth(self, depth: Depth) -> Iterator[None]:
        outer = self._depth
        was_eager = tf.config.functions_run_eagerly()
        self._depth, self.ran_eagerly = depth, self.ran_eagerly or depth != "graph"
        tf.config.run_functions_eagerly(was_eager or depth != "graph")
        try:
            yield
        finally:
            self._depth = outer
            tf.config.run_functions_eagerly(was_eager)

    def begin(self, fewest_ticks: float, grace: float = _GRACE_SECONDS) -> None:
        self._fewest_ticks: float = 0 if self._depth == "one step" else fewest_ticks
        self._grace: float = 0 if self._depth == "one step" else grace
        self.few_rows = False
        self.ticks = self.steps = self.passes = 0
        self.training = self.cut_short = False
        self.loss: float | None = None

    def _enough(self, done: int, since: float) -> bool:
        over = done >= _FEWEST_STEPS and self.ticks > self._fewest_ticks and time.monotonic() - since >= self._grace
        self.cut_short |= over
        return over

    def _saw_loss(self, loss: Any) -> None:
        if self.loss is None or math.isfinite(self.loss):
            self.loss = float(np.mean(loss))

    def loop(self, iterable: Any) -> Iterable[Any]:
        """Stands in front of every `for` loop of the user's."""
        if not tf or not tf.executing_eagerly() and tf.inside_function():
            return iterable  # type: ignore[no-any-return]
        return self._passes(iterable) if self.training or isinstance(iterable, tf.data.Dataset) else iterable

    def _passes(self, iterable: Any) -> Iterator[Any]:
        since = math.inf
        is_dataset = isinstance(iterable, tf.data.Dataset)
        runs_to_its_end = is_dataset and 0 <= int(iterable.cardinality()) <= _FEW_BATCHES and self._depth != "one step"
        work = self._gradients + self.steps
        for done, item in enumerate(iterable):
            has_stepped = self._gradients + self.steps > work
            patience = 0 if is_dataset or has_stepped else _SECONDS_WITHOUT_A_STEP
            if self.is_spent:
                if has_stepped and self.is_spent():
                    return
            elif not runs_to_its_end and self._enough(done, since + patience):
                return
            self.ticks += 1
            self.passes += 1
            yield item
            since = min(since, time.monotonic())  # the first pass is slow with tracing

    def on_optimizer_step(self, step: Any, *args: Any, **kwargs: Any) -> Any:
        return None if self._depth == "one step" else step(*args, **kwargs)

    def on_gradient(self, gradient: Any, tape: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
        if type(target).__name__ == "EagerTensor":
            self._saw_loss(target)
        self._gradients += 1
        if self._depth == "one step" and len(args) == 1 and not kwargs:
            return tf.nest.map_structure(tf.zeros_like, args[0])
        return gradient(tape, target, *args, **kwargs)

    def _is_lightened(self, model: Any) -> bool:
        """Tracing a large network takes far longer than running a few rows through it."""
        return not self.needs_graph and is_heavy(model)

    def on_predict(self, predict: Any, model: Any, *args: Any, **kwargs: Any) -> Any:
        with self.at_depth("eager" if self._depth == "graph" and self._is_lightened(model) else self._depth):
            return predict(model, *args, **kwargs)

    def on_evaluate(self, run: Any, model: Any, given: dict[str, Any]) -> Any:
        self._stop_early(model, given)
        if self._is_lightened(model):
            given |= with_few_rows(given)
            self.few_rows = True
        return self.on_predict(run, model, given)

    def on_fit(self, fit: Any, model: Any, given: dict[str, Any]) -> Any:
        if self.is_spent:
            return fit(model, given)
        first = given.get("initial_epoch", 0)
        last = given.get("epochs", 1)
        most = 1 if self._depth == "one step" or self._is_lightened(model) else 2
        if last > first + most:
            given["epochs"], self.cut_short = first + most, True
        log = self.on_evaluate(fit, model, given)
        log.epoch = list(range(first, last))  # later code may plot it against the number of epochs
        for values in log.history.values():
            values += values[-1:] * (last - first - len(values))
        return log

    def _stop_early(self, model: Any, given: dict[str, Any]) -> None:
        since: dict[str, float] = {}
        epochs_done: list[int] = []

        def batch_ended(switch: str, batch: int, logs: Any = None) -> None:
            self.ticks += 1
            if switch == "stop_training":
                self.steps += 1
            for name in logs or ():
                if "loss" in name:
                    self._saw_loss(logs[name])
            first_ended = since.setdefault(switch, time.monotonic())
            is_nearly_done = not epochs_done and (callback.params.get("steps") or math.inf) <= _FEW_BATCHES
            if self._depth == "one step" or (not is_nearly_done and self._enough(batch + 1, first_ended)):
                setattr(model, switch, True)

        callback = add_callback(
            model,
            given,
            on_train_batch_end=partial(batch_ended, "stop_training"),
            on_test_batch_end=partial(batch_ended, "stop_evaluating"),
            on_epoch_end=lambda epoch, logs=None: epochs_done.append(epoch),
        )


BOUNDS = Bounds()
