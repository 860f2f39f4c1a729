"""The model is given data on another scale than it was trained on.

Whatever is done to the training data must be done to all other data, with the numbers that were found on the
training data. A scaler or a tokenizer that is fitted again gives the same value another meaning.

Advice: Prepare all data with the steps and numbers of the training data.

Before:
    model.fit(x_train / 255, y_train, validation_data=(x_test, y_test))

After:
    model.fit(x_train / 255, y_train, validation_data=(x_test / 255, y_test))
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import Change
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.data import ROLES, made_at
from tfnbhelper.provenance.scales import Preparation, Scale, preparing_steps, scale_of
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.rules.training._data import change_splits, global_name
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import callee

_TIMES_APART = 8
_GAP = 0.4
_FITS = ("adapt", "fit_on_texts", "fit", "fit_transform")


def _are_apart(a: Scale, b: Scale) -> bool:
    if a.mean.shape != b.mean.shape or not a.size or not b.size:
        return False
    return not 1 / _TIMES_APART < a.size / b.size < _TIMES_APART


def _applied(training: Training, split: Split, step: Preparation) -> list[Edit]:
    if step.step.parent.parent.last_identifier == "ImageDataGenerator":
        made = calls_behind(split.x, "ImageDataGenerator")
        other = made[-1].arg(None, "preprocessing_function") if made else None
        if other and not step.step.parent.parent.arg(None, "preprocessing_function"):
            return edits.replace(other.parent, f"rescale={step.step.text}")
        return edits.set_argument(made[-1], "rescale", step.step.text) if made else []
    mapping = next(
        (c for c in calls_behind(training.data.x if training.data else None, "map") if step.step in lineage(c.args[0])),
        None,
    )
    if mapping and training.kind(split.x) == "dataset":
        return edits.fill(split.x, f"{{}}.map({mapping.args[0].text})")
    names = {r.name for r in step.step.walk(ast.Name) if re.search(rf"\b{r.name}\b", step.template)}
    if names & step.step.top.effects.binds or (step.step.function and names):
        return []  # they mean something else at the other place
    return change_splits(training, "x", Change(step.template), only=[split])


def _at_source(training: Training, splits: list[Split], step: Preparation) -> list[Edit]:
    """A variable is mended once, ahead of its first use, and so for later cells too."""
    first = splits[0]
    name, value = global_name(training, first.x), training.value(first.x)
    changes = _applied(training, first, step)
    if not name or not value or not value.is_tensor or not changes or first.call.function:
        return [edit for split in splits for edit in _applied(training, split, step)]
    return edits.insert_before(first.call.at(first.call.top.node), f"{name} = {step.template.replace('{}', name)}")


def _other_scale(training: Training, data: Split, splits: list[Split]) -> Finding | None:
    split = splits[0]
    own, other = scale_of(data.rows.x), scale_of(split.rows.x)
    if not own or not other or not _are_apart(own, other):
        return None
    ours, theirs = preparing_steps(training, data.x), preparing_steps(training, split.x)
    lacking = [
        p for p in ours if sum(q.template == p.template for q in ours) > sum(q.template == p.template for q in theirs)
    ]
    surplus = [
        p for p in theirs if sum(q.template == p.template for q in theirs) > sum(q.template == p.template for q in ours)
    ]
    sentence = "{other} runs from {theirs}, but the model was trained on {data}, which runs from {own}."
    summary = say(sentence, other=split.x, theirs=str(other), data=data.x, own=str(own))
    later = None if split.call.top is training.statement else split.call
    if surplus and other.size < own.size:
        mended, origin = fix("Scale it as the training data was", surplus[-1].removal), surplus[-1].step
    elif lacking:
        mended = fix("Prepare it like the training data", _at_source(training, splits, lacking[-1]))
        origin = next(reversed(calls_behind(split.x, "ImageDataGenerator")), None) or made_at(split.x) or split.x
        origin = origin if origin not in lineage(data.x) and origin.top.order > lacking[-1].step.top.order else split.x
    else:
        return None
    return Finding(summary, origin, [tensor(s.x, training.value(s.x)) for s in (data, split)], [mended], later)


def _fitted_again(training: Training, data: Split, split: Split) -> Iterator[Finding]:
    for role in ROLES:
        ours, ref = calls_behind(data.ref(role)), split.ref(role)
        first = next(
            (c for c in reversed(ours) if c.last_identifier in ("fit_transform", "fit_on_texts", "transform")), None
        )
        for call in calls_behind(ref, "fit_transform", "transform", "texts_to_sequences"):
            if (
                call in ours
                or not first
                or not first.receiver
                or not first.receiver.name
                or not (func := call.child("func"))
            ):
                continue
            if call.last_identifier == "fit_transform" or call.receiver and call.receiver.text != first.receiver.text:
                method = "texts_to_sequences" if first.last_identifier == "fit_on_texts" else "transform"
                summary = say("{call} does not use what was fitted on the training data.", call=call)
                changes = edits.replace(func, f"{first.receiver.text}.{method}")
                yield Finding(
                    summary,
                    call,
                    fixes=[fix(f"Use {first.receiver.text} as it was fitted", changes)],
                    is_suspicion=True,
                )


def _fitted_by_a_helper(training: Training, data: Split, split: Split) -> Iterator[Finding]:
    """One function prepares both, and fits its own encoder each time that it is called."""
    scores = training.seen.scores if training.seen else {}
    if (
        not {"training", split.purpose} <= scores.keys()
        or scores["training"].skill - scores[split.purpose].skill < _GAP
    ):
        return
    ours, theirs = ({callee(call): call for call in calls_behind(s.x)} for s in (data, split))
    for helper in (helper for helper in theirs if helper and ours.get(helper) not in (None, theirs[helper])):
        for call in helper.calls(*_FITS)[:1]:
            summary = say(
                "{call} runs again for the {purpose} data, so the same value gets another code there.",
                call=call,
                purpose=split.purpose,
            )
            advice = "Fit it once, on the training data, and pass it to the function."
            yield Finding(summary, call, advice=advice, spoils_weights=False)


def _adapted_again(training: Training) -> Iterator[Finding]:
    """Each call that fits an encoder once more, in place."""
    fitted: set[str] = set()
    for call in training.all_calls(*_FITS):
        name = call.receiver.name if call.receiver and training.kind(call.receiver) != "model" else None
        if name and name in fitted and isinstance(call.parent.node, ast.Expr) and not call.function:
            kept = FixPlan(f"Use {name} as it was fitted", tuple(edits.remove_statement(call)), again=(name,))
            summary = say("{call} fits {name} again, so the same value gets another code.", call=call, name=name)
            yield Finding(summary, call, fixes=[kept], is_suspicion=True)
        fitted |= {name} if name else set()


def examine(training: Training) -> Iterator[Finding]:
    data, by_name = training.data, dict[str, list[Split]]()
    for split in training.other_splits:
        by_name.setdefault(split.x.text, []).append(split)
    yield from _adapted_again(training)
    for splits in by_name.values():
        if data and splits[0].x != data.x:
            yield from filter(None, [_other_scale(training, data, splits)])
            yield from _fitted_again(training, data, splits[0])
            yield from _fitted_by_a_helper(training, data, splits[0])
