"""The inputs or the targets are far from the size that a network's first weights suit.

Weights start out for values of about 1. Values in the hundreds saturate the activations or make the steps explode,
and tiny ones are lost among the biases.

Advice: Scale the values to about 1, in the same way for all data.

Before:
    model.fit(images, labels)  # 0 to 255

After:
    model.fit(images / 255, labels)
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import Change
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.layer_edits import append_layer, layer_named, remove_layer
from tfnbhelper.proposals.retraining import change_splits, whole_array
from tfnbhelper.provenance.data import Role, line_of
from tfnbhelper.provenance.heads import head_of
from tfnbhelper.provenance.layers import constructor
from tfnbhelper.provenance.scales import Scale, preparing_steps, scale_of
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind

_LARGE, _TINY = 8, 0.02
_SCALE_BY_THEMSELVES = ("Rescaling", "Normalization", "BatchNormalization", "Embedding", "TextVectorization")
_LATER_DATA = "Data for later predictions must be scaled in the same way."


def _standardised(training: Training, split: Split, role: Role, scale: Scale) -> list[Edit]:
    array, np = whole_array(training, split, role), training.np
    mean, spread = (f"{role}_{name}" + "_" * (f"{role}_{name}" in training.variables) for name in ("mean", "std"))
    if array:
        values, rank = f'{np}.asarray({array.text}, "float32")', split.values(role).ndim
        axis = (
            "axis=0"
            if rank == 2
            else "axis=(0, 1)"
            if rank == 3 and role == "x" and split.rows.x.shape[-1] < 20
            else ""
        )
        first = f"{mean} = {values}.mean({axis})\n{spread} = {values}.std({axis}) + 1e-7"
    else:
        numbers = [[float(f"{v:.3g}") for v in side] for side in (scale.mean, scale.spread + (scale.spread == 0))]
        first = f"{mean}, {spread} = " + ", ".join(str(side if len(side) > 1 else side[0]) for side in numbers)
    change = Change(f"({{}} - {mean}) / {spread}", f'({{tf}}.cast({{}}, "float32") - {mean}) / {spread}')
    return change_splits(training, role, change, first) if array or len(scale.mean) <= 16 else []


def _inputs(training: Training, split: Split) -> Iterator[Finding]:
    scale, layers = scale_of(split.rows.x), training.model.layers[:3] if training.model else []
    if not scale:
        return
    steps = preparing_steps(training, split.x)
    inner = next((layer for layer in layers if layer.is_a(*_SCALE_BY_THEMSELVES)), None)
    factor = inner.setting("scale") if inner and inner.is_a("Rescaling") else 1
    if inner and (not inner.is_a("Rescaling") or not isinstance(factor, float)):
        return
    summary = say("{data} runs from {scale}.", data=split.x, scale=str(scale))
    shown = [tensor(split.x, training.value(split.x))]
    if scale.size * factor < _TINY and (inner or steps):
        made = inner and constructor(training, inner, training.model, training.making)
        twins = [p for other in training.other_splits for p in preparing_steps(training, other.x)[-1:]]
        removals = {p.step: p.removal for p in (*steps[-1:], *twins) if steps and p.template == steps[-1].template}
        changes = remove_layer(made) if made else [edit for removal in removals.values() for edit in removal]
        if made and made.arg(None, "input_shape"):
            changes = edits.replace(made.args[0], "1.0") if made.args else []
        summary += say(" {layer} divides it once more.", layer=made) if made else ""
        yield Finding(summary, made or steps[-1].step, shown, [fix("Scale it only once", changes)], is_suspicion=True)
    is_offset = bool((abs(scale.mean) > 4 * scale.spread + 0.5).any())
    if inner or not (scale.size > _LARGE or scale.size < _TINY or is_offset):
        return
    if scale.is_of_pixels and (split.rows.x.ndim > 2 or split.rows.x.shape[-1] >= 64):
        mended = fix("Scale the pixels to 0 to 1", _pixels(training), _LATER_DATA)
    else:
        mended = fix("Standardise the inputs", _standardised(training, split, "x", scale), _LATER_DATA)
    yield Finding(summary, line_of(split.x), shown, [mended], is_suspicion=True)


def _pixels(training: Training) -> list[Edit]:
    makers = dict.fromkeys(call for split in training.splits for call in calls_behind(split.x, "ImageDataGenerator"))
    if makers:
        return [edit for call in makers for edit in edits.set_argument(call, "rescale", "1 / 255")]
    return change_splits(training, "x", Change("{} / 255", '{tf}.cast({}, "float32") / 255'))


def _targets(training: Training, split: Split) -> Iterator[Finding]:
    scale, head = scale_of(split.rows.y), head_of(training)
    if (
        not scale
        or not split.y
        or training.task != "numbers"
        or _TINY < scale.size < 2 * _LARGE
        or split.rows.y.ndim > 3
    ):
        return
    made = head.activations[0].call if head and not head.applied else None
    size = f"Rescaling({scale.spread.mean():.3g}, offset={scale.mean.mean():.3g})"
    enlarged = append_layer(made, layer_named(training, made, size)) if made else None
    fixes = [
        fix("Let the last layer give values of that size", enlarged),
        fix(
            "Standardise the targets",
            _standardised(training, split, "y", scale),
            "The model then predicts standard units: multiply by y_std and add y_mean.",
        ),
    ]
    summary = say("{data} runs from {scale}.", data=split.y, scale=str(scale))
    yield Finding(summary, line_of(split.y, "y"), [tensor(split.y, training.value(split.y))], fixes, is_suspicion=True)


def examine(training: Training) -> Iterator[Finding]:
    if training.data and training.seen:
        yield from _inputs(training, training.data)
        yield from _targets(training, training.data)
