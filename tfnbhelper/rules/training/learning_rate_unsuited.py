"""The learning rate is far too high, so that the weights run away or units die, or so low that nothing happens.

Adam and RMSprop usually take 0.001, SGD 0.01, and Adadelta 1.

Advice: Start from the optimizer's usual rate, and change it by factors of three.

Before:
    keras.optimizers.Adam(1.0)

After:
    keras.optimizers.Adam(0.001)
"""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

PRIORITY = -1
_USUAL = {"sgd": 0.01, "adadelta": 1.0, "adagrad": 0.05, "ftrl": 0.05, "lion": 1e-4}
_USUAL |= dict.fromkeys(("adam", "adamw", "adamax", "nadam", "rmsprop", "lamb", "adafactor"), 0.001)
_CLASSES = {"sgd": "SGD", "rmsprop": "RMSprop", "adamw": "AdamW"}
_STEPS_TO_SHOW_A_LOW_RATE = 30


@dataclass(frozen=True)
class _Rate:
    """`place` is the number where one is given, and otherwise the optimizer."""

    optimizer: str
    value: float
    place: Ref
    is_given: bool

    def set_to(self, training: Training, value: float) -> FixPlan | None:
        text = f"{float(f'{value:.1g}'):g}"
        if self.is_given:
            changes = edits.replace(self.place, text)
        elif self.place.is_call:
            changes = edits.add_argument(self.place, f"learning_rate={text}")
        else:
            cls = _CLASSES.get(self.optimizer, self.optimizer.title())
            changes = edits.replace(self.place, f"{training.keras}.optimizers.{cls}({text})")
        return fix(f"Use a learning rate of {text}", changes)


def _given(training: Training, optimizer: str, number: Ref) -> _Rate | None:
    if resolve(number).is_call and training.kind(number) != "number":
        number = resolve(number).arg(0, "initial_learning_rate") or number
    value = training.value(number)
    home = resolve(number) if resolve(number).literal is not None else number
    return _Rate(optimizer, value.number, home, True) if value and value.number is not None else None


def _rate(training: Training) -> _Rate | None:
    steps = [c for c in training.later_calls if c.last_identifier in ("apply_gradients", "apply", "minimize")]
    named = training.compile_call.arg(0, "optimizer") if training.compile_call else steps[0].receiver if steps else None
    if not named:
        products = [r for c in training.later_calls if c.last_identifier == "assign_sub" for r in c.walk(ast.BinOp)]
        factors = [side for product in products for side in (product.child("left"), product.child("right")) if side]
        return next(filter(None, (_given(training, "sgd", factor) for factor in factors)), None)
    made = resolve(named)
    optimizer = str(made.literal or made.last_identifier).lower()
    if optimizer not in _USUAL:
        return None
    number = made.arg(0, "learning_rate")
    return (
        _given(training, optimizer, number)
        if number
        else _Rate(optimizer, 0.01 if optimizer == "sgd" else 0.001, made, False)
    )


def examine(training: Training) -> Iterator[Finding]:
    seen, rate = training.seen, _rate(training)
    if not seen or not rate:
        return
    usual, is_plain = _USUAL[rate.optimizer], rate.optimizer == "sgd"
    runs_away = seen.is_not_finite and math.isfinite(seen.losses[0]) or seen.last_loss > 2 * abs(seen.losses[0])
    is_slow = seen.steps >= _STEPS_TO_SHOW_A_LOW_RATE and seen.last_loss > 0.7 * seen.losses[0] or not seen.has_moved
    if rate.value >= 20 * usual or (runs_away and (is_plain or rate.value > usual)):
        lower = (
            [3 * usual, usual] if rate.value >= 20 * usual else [rate.value / 10, rate.value / 100, rate.value / 1000]
        )
        summary = say("A learning rate of {rate:g} is too high for this model and its data.", rate=rate.value)
        yield Finding(summary, rate.place, fixes=[rate.set_to(training, value) for value in lower], is_suspicion=True)
    elif is_slow and (rate.value <= usual / (9 if is_plain else 19) or is_plain and seen.steps >= 100 and seen.is_flat):
        higher = [max(usual, 10 * rate.value * is_plain), 10 * usual]
        summary = say("A learning rate of {rate:g} is too low for this model to get anywhere.", rate=rate.value)
        yield Finding(
            summary,
            rate.place,
            fixes=[rate.set_to(training, value) for value in dict.fromkeys(higher)],
            is_suspicion=True,
        )
