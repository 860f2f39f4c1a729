"""What is wrong with the result of a training, before any cause is looked for."""

from __future__ import annotations

import math

from tfnbhelper.evidence.training import Observation
from tfnbhelper.model.message import say
from tfnbhelper.provenance.training import Training

_POOR = 0.75
_GAP = 0.25
_CHANCE = 0.1
_FEWEST_STEPS = 10
_LEAST_GAIN = 0.2


def _first_not_finite(losses: list[float]) -> tuple[int, str] | None:
    found = next(((at, loss) for at, loss in enumerate(losses, start=1) if not math.isfinite(loss)), None)
    return found and (found[0], "NaN" if math.isnan(found[1]) else "infinite")


def plain_failure(training: Training) -> str:
    """A result that nobody wants, whatever the task."""
    curve, seen = training.curve, training.seen
    if curve.has_nothing_to_train:
        return say(
            "{model} has no weights that can be trained.", model=(training.futile_steps or [training.step])[0].receiver
        )
    if curve.is_zero:
        return "The loss is zero from the start."
    if not curve.is_not_finite or curve.sweeps_the_rate:
        return ""
    if seen and (first := _first_not_finite(seen.losses)):
        return say("The loss is {value} from step {step} on.", step=first[0], value=first[1])
    if first := _first_not_finite(list(curve.losses[-1:])):
        return say("The loss is {value}.", value=first[1])
    return "The weights have become NaN."


def _tells_of_the_kernel(training: Training, seen: Observation) -> bool:
    """A replay that had less training than the kernel may do badly where the kernel did well."""
    if not seen.is_cut_short and not training.earlier_trainings:
        return True
    if len(training.curve.losses) < 2 and training.curve.accuracy is None:
        return seen.is_flat and not training.earlier_trainings
    return not training.curve.has_learned or seen.last_loss <= 1.35 * training.curve.losses[-1]


def symptom(training: Training) -> str:
    """Empty if the training went well, or was too short to tell."""
    seen = training.seen
    if (plain := plain_failure(training)) or not seen or training.curve.sweeps_the_rate:
        return plain
    if seen.is_not_finite:
        return "The loss is not finite when the training is repeated."
    if not seen.has_moved:
        return "The weights never move."
    if training.makes_own_targets:
        return ""
    if seen.steps < _FEWEST_STEPS or seen.skill is None or not _tells_of_the_kernel(training, seen):
        return ""
    if seen.last_loss < 0 and training.family != "other":
        return "The loss is negative."
    return _poor_score(seen) if seen.skill < _POOR else ""


def _poor_score(seen: Observation) -> str:
    (split, worst), trained = seen.worst, seen.scores.get("training")
    if not worst:
        return "The loss does not fall." if seen.is_flat else "The loss falls little."
    if trained and trained.skill - worst.skill > _GAP:
        return say("The model does far worse on its {split} data than in training.", split=split)
    if worst.is_constant:
        return "The model gives one answer for every input."
    return "The model does no better than a guess." if worst.skill < _CHANCE else "The model learns poorly."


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


def comparison(before: Observation, after: Observation) -> str:
    """`validation accuracy 0.33 → 0.91 in 40 steps`"""
    split, old = before.worst
    new = after.scores.get(split)
    steps = f"in {after.steps} step" + "s" * (after.steps > 1)
    if old and new and not before.is_not_finite:
        return f"{split} {old.name} {_figure(old.shown)} → {_figure(new.shown)} {steps}"
    first = _first_not_finite(before.losses)
    split, new = after.worst
    reached = f", {split} {new.name} {_figure(new.shown)}" if new else ""
    return f"loss {first[1] if first else _figure(before.last_loss)} → {_figure(after.last_loss)}{reached} {steps}"


def _figure(number: float) -> str:
    return f"{number:.2f}" if 0.01 <= abs(number) < 100 or not number else f"{number:.2g}"
