"""What a training left behind in the kernel, and what the worker saw of it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from tfnbhelper._walks import first_of, last_of
from tfnbhelper.evidence.census import census
from tfnbhelper.evidence.datasets import stages
from tfnbhelper.evidence.introspection import FRAMEWORK, classes, fields, flatten, mapping, members, package, sequence
from tfnbhelper.evidence.models import Layer, Model, steps_taken
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.tasks import Score, Task
from tfnbhelper.evidence.values import Value

# Crossentropy clips its probabilities, and so its zero is as large as this.
_ZERO_OF_CROSSENTROPY = 2e-7
_FLAT = 0.9


@dataclass(frozen=True)
class Rows:
    """Samples in the order in which they are given. `x` is the first input, and `y` the one target."""

    x: Any = None
    y: Any = None
    inputs: Any = None
    is_whole: bool = True
    is_reshuffled: bool = False

    def part(self, rows: Any) -> Rows:
        x, y = (None if side is None else side[rows] for side in (self.x, self.y))
        return Rows(x, y)


@dataclass(frozen=True)
class Curve:
    """The kernel's own record: one loss for each epoch, or those that a loop has kept."""

    losses: tuple[float, ...] = ()
    accuracy: float | None = None
    steps: int = 0
    is_zero: bool = False
    has_spoiled_weights: bool = False
    has_nothing_to_train: bool = False
    sweeps_the_rate: bool = False

    @property
    def is_not_finite(self) -> bool:
        return self.has_spoiled_weights or not all(map(math.isfinite, self.losses[-1:]))

    @property
    def has_learned(self) -> bool:
        if self.accuracy is not None:
            return self.accuracy >= 0.8
        return bool(self.losses) and self.losses[-1] < 0.5 * self.losses[0]


@dataclass
class Observation:
    """One run of a training in the worker, with one loss for each step."""

    read: Callable[[Value, Value | None], Rows]
    model: Any = None
    losses: list[float] = field(default_factory=list)
    is_cut_short: bool = False
    is_adversarial: bool = False
    has_spoiled_weights: bool = False
    has_moved: bool = True
    task: Task | None = None
    batches: Rows = Rows()  # that a loop gave its model and its loss
    outputs: Any = None
    scores: dict[str, Score] = field(default_factory=dict)
    without_gradient: list[Any] = field(default_factory=list)
    differentiated: set[int] = field(default_factory=set)
    dead_share: dict[Layer, float] = field(default_factory=dict)

    def differentiates(self, model: Layer) -> bool:
        return any(id(weight.live) in self.differentiated for weight in model.trainable_weights)

    def lacks_a_gradient(self, holder: Value) -> bool:
        weights = Layer(holder.live).all_weights if holder.kind in ("model", "layer") else [holder]
        return any(weight.live is lost for weight in weights for lost in self.without_gradient)

    @property
    def steps(self) -> int:
        return len(self.losses)

    @property
    def is_not_finite(self) -> bool:
        return self.has_spoiled_weights or not all(map(math.isfinite, self.losses))

    @property
    def last_loss(self) -> float:
        last = self.losses[-max(self.steps // 10, 1) :]
        return sum(last) / len(last)

    @property
    def is_flat(self) -> bool:
        first = self.losses[: max(self.steps // 10, 1)]
        return self.last_loss > _FLAT * sum(first) / len(first)

    @property
    def worst(self) -> tuple[str, Score | None]:
        """The split on which the model does worst. Where it is about as bad on all, the one that it has not seen."""
        return min(
            self.scores.items(), key=lambda pair: pair[1].skill + 0.1 * (pair[0] == "training"), default=("", None)
        )

    @property
    def skill(self) -> float | None:
        """Where outputs and targets cannot be told, the share of its first loss that the model got rid of."""
        if self.is_not_finite:
            return 0
        if score := self.worst[1]:
            return score.skill
        return None if self.is_adversarial or self.losses[0] <= 0 else max(1 - self.last_loss / self.losses[0], 0)


def numbers_of(value: Value | None) -> Any:
    """An array, also of a list of numbers or of a table whose columns differ in type."""
    array = as_array(value.live) if value else None
    if array is None or array.dtype.kind != "O":
        return array
    is_plain = all(Value.of(cell).kind == "number" for cell in array[:1].flat)
    try:
        return array.astype("float64") if is_plain else array
    except (TypeError, ValueError):
        return array


def rows_in_kernel(x: Value, y: Value | None) -> Rows:
    """A dataset is read only if it hands on the arrays that it holds."""
    if x.kind != "dataset":
        first = x if numbers_of(x) is not None else first_of(x.leaves)
        return Rows(numbers_of(first), numbers_of(y))
    made = stages(x)
    held = made[0].tensors if not any(s.function or s.method in ("zip", "take", "skip") for s in made) else []
    return Rows(*map(numbers_of, held)) if len(held) == 2 else Rows()


def are_spoiled(weights: Iterable[Any]) -> bool:
    return any(census(as_array(weight)).nans for weight in weights)


def telling_weights(model: Layer) -> list[Any]:
    """NaN reaches the last layer through the loss, and the first through the inputs."""
    weights = [weight for layer in (model, *model.layers) for weight in layer.variables]
    return [*weights[:1], *weights[-2:]]


def is_frozen(model: Model) -> bool:
    return bool(model.all_weights) and not model.trainable_weights


def _has_own_step(model: Model) -> bool:
    """Keras 3 then logs a loss of zero, unless that step reports to its tracker."""
    return any("train_step" in members(cls) for cls in classes(model.live) if package(cls) not in FRAMEWORK)


def curve_of_fit(model: Model) -> Curve:
    log = mapping(fields(model.own.get("history")).get("history"))
    losses = tuple(_floats(log.get("loss")))
    name = next((key for key in log if type(key) is str and key.endswith(("accuracy", "acc"))), "")
    rates = _floats(log.get("learning_rate", log.get("lr")))
    zero = _ZERO_OF_CROSSENTROPY if any("crossentropy" in loss.lower() for loss in model.losses) else 0
    return Curve(
        losses,
        last_of(_floats(log.get(name))),
        steps_taken(model.optimizer),
        bool(losses) and all(0 <= loss <= zero for loss in losses) and not _has_own_step(model),
        are_spoiled(telling_weights(model)),
        is_frozen(model),
        bool(rates) and rates[-1] > 100 * rates[0],
    )


def curve_of_loop(kept: list[object], weights: list[Any]) -> Curve:
    """`kept` are the variables that are named for a loss."""
    series = sorted(map(_floats, kept), key=lambda losses: (any(map(math.isnan, losses[-1:])), len(losses)))
    losses = tuple(series[-1]) if series else ()
    return Curve(losses, is_zero=len(losses) > 1 and not any(losses), has_spoiled_weights=are_spoiled(weights))


def _floats(obj: object) -> list[float]:
    found = []
    for value in map(Value.of, sequence(obj) or flatten(obj)):
        if value.number is not None:
            found.append(value.number)
        elif value.size == 1 and (array := as_array(value.live)) is not None:
            found.append(float(array.item()))
    return found
