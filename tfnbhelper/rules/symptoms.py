"""What is wrong with the result of a training, before any cause is looked for."""

from __future__ import annotations

import math
from collections.abc import Iterable

from tfnbhelper.evidence.training import Observation
from tfnbhelper.model.message import Message, joined, say
from tfnbhelper.provenance.training import Training

PURPOSES = {"training": say("training"), "validation": say("validation"), "test": say("test")}
_POOR = 0.75
_GAP = 0.25
_CHANCE = 0.1
_FEWEST_STEPS = 10
_LEAST_GAIN = 0.2
_TIMES_WORSE = 3


def _not_finite(losses: Iterable[float]) -> tuple[int, str] | None:
    """The first step at which the loss is not finite, and what it is there."""
    for step, loss in enumerate(losses, start=1):
        if not math.isfinite(loss):
            return step, "NaN" if math.isnan(loss) else say("infinite")
    return None


def plain_failure(training: Training) -> Message | None:
    """A result that nobody wants, whatever the task."""
    curve, seen = training.curve, training.seen
    if curve.has_nothing_to_train:
        step, *_ = *training.futile_steps, training.step
        return say("{model} has no weights that can be trained.", model=step.receiver)
    if curve.is_zero:
        return say("The loss is zero from the start.")
    if not curve.is_not_finite or curve.sweeps_the_rate:
        return None
    if seen and (first := _not_finite(seen.losses)):
        return say("The loss is {value} from step {step} on.", step=first[0], value=first[1])
    if last := _not_finite(curve.losses[-1:]):
        return say("The loss is {value}.", value=last[1])
    return say("The weights have become NaN.")


def _tells_of_the_kernel(training: Training, seen: Observation) -> bool:
    """A replay may do badly where the kernel did well: it had less training, or it differs in some other way."""
    if not seen.is_cut_short and not training.earlier_trainings:
        kernels = training.curve.losses
        last_epoch = seen.losses[-seen.steps // max(len(kernels), 1) :]
        is_far_worse = bool(kernels) and sum(last_epoch) / len(last_epoch) > _TIMES_WORSE * abs(kernels[-1])
        return not (training.curve.has_learned and seen.is_flat and is_far_worse)
    if len(training.curve.losses) < 2 and training.curve.accuracy is None:
        return seen.is_flat and not training.earlier_trainings
    return not training.curve.has_learned or seen.last_loss <= 1.35 * training.curve.losses[-1]


def symptom(training: Training) -> Message | None:
    """None if the training went well, or was too short to tell."""
    seen = training.seen
    plain = plain_failure(training)
    if plain or not seen or training.curve.sweeps_the_rate:
        return plain
    if seen.is_not_finite:
        return None if training.curve.has_learned else say("The loss is not finite when the training is repeated.")
    if not seen.has_moved:
        return say("The weights never move.")
    is_judged = not training.makes_own_targets and seen.steps >= _FEWEST_STEPS and _tells_of_the_kernel(training, seen)
    if not is_judged or seen.skill is None:
        return None
    if seen.last_loss < 0 and training.family != "other":
        return say("The loss is negative.")
    return None if is_cured(seen) else _poor_score(seen)


def _poor_score(seen: Observation) -> Message:
    (split, worst) = seen.worst
    trained = seen.scores.get("training")
    if not worst:
        return say("The loss does not fall.") if seen.is_flat else say("The loss falls little.")
    if trained and trained.skill - worst.skill > _GAP:
        return say("The model does far worse on its {split} data than in training.", split=PURPOSES.get(split, split))
    if worst.is_constant:
        return say("The model gives one answer for every input.")
    return say("The model does no better than a guess.") if worst.skill < _CHANCE else say("The model learns poorly.")


def helps(before: Observation, after: Observation) -> bool:
    """Whether an edit did more than another seed could."""
    if after.is_not_finite or not after.has_moved:
        return False
    if before.is_not_finite:
        return True
    score = before.worst[1]
    needed = min(max(_LEAST_GAIN, 2 / math.sqrt(score.rows)), 0.5) if score else 2 * _LEAST_GAIN
    return bool(score) == bool(after.worst[1]) and (after.skill or 0) - (before.skill or 0) >= needed


def is_cured(seen: Observation) -> bool:
    return (seen.skill or 0) >= _POOR


def comparison(before: Observation, after: Observation) -> Message:
    """`validation accuracy 0.33 → 0.91 in 40 steps`"""
    split, old = before.worst
    new = after.scores.get(split)
    if old and new and not before.is_not_finite:
        gain = joined(" ", [PURPOSES.get(split, split), old.name, _figure(old.shown), "→", _figure(new.shown)])
    else:
        gain = say("loss {old} → {new}", old=_figure(before.last_loss), new=_figure(after.last_loss))
        split, reached = after.worst
        if reached:
            gain = joined(", ", [gain, joined(" ", [PURPOSES.get(split, split), reached.name, _figure(reached.shown)])])
    if after.steps == 1:
        return say("{gain} in 1 step", gain=gain)
    return say("{gain} in {steps} steps", gain=gain, steps=after.steps)


def _figure(number: float) -> str:
    if found := _not_finite([number]):
        return found[1]
    return f"{number:.2f}" if 0.01 <= abs(number) < 100 or not number else f"{number:.2g}"
