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
from dataclasses import replace

from tfnbhelper.evidence.models import Layer
from tfnbhelper.library.calls import argument
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say, sentences
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.layer_edits import remove_layer
from tfnbhelper.provenance.data import Role, line_of
from tfnbhelper.provenance.scales import Scale, scale_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, Level, fix, tensors_at
from tfnbhelper.rules.training._data import change_splits, in_floats, unused_name, whole_array
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind

_LARGE, _TINY = 8, 0.02
_SCALE_BY_THEMSELVES = ("Rescaling", "Normalization", "BatchNormalization", "Embedding", "TextVectorization")


def _standardised(training: Training, role: Role) -> list[Edit]:
    array = whole_array(training, role)
    if not array:
        return []
    mean = unused_name(training, f"{role}_mean")
    spread = unused_name(training, f"{role}_std")
    values = f'{training.np}.asarray({array}, "float32")'
    axis = "axis=0" if training.data.values(role).ndim == 2 else ""
    measuring = f"{mean} = {values}.mean({axis})\n{spread} = {values}.std({axis}) + 1e-7"
    return change_splits(training, role, in_floats(f"({{}} - {mean}) / {spread}"), measuring)


def _pixels(training: Training) -> list[Edit]:
    makers = [call for split in training.splits for call in calls_behind(split.x, "ImageDataGenerator")]
    rescaled = edits.set_argument(makers, "rescale", "1 / 255")
    return rescaled or change_splits(training, "x", in_floats("{} / 255"))


def _suspected(training: Training, role: Role, scale: Scale, mended: FixPlan | None) -> Finding:
    data = training.data.ref(role)
    summary = say("{data} runs from {scale}.", data=data, scale=scale)
    shown = tensors_at(training, data)
    return Finding(summary, line_of(data, role), shown, [mended], is_suspicion=True, level=Level.UNUSUAL)


def _inputs(training: Training, scale: Scale) -> Iterator[Finding]:
    x = training.x
    is_offset = (abs(scale.mean) > 4 * scale.spread + 0.5).any()
    if _TINY <= scale.size <= _LARGE and not is_offset:
        return
    if scale.low >= 0 and 30 < scale.high <= 255 and (x.ndim > 2 or x.shape[-1] >= 64):
        title = say("Scale the pixels to 0 to 1")
        changes = _pixels(training)
    else:
        title = say("Standardise the inputs")
        changes = _standardised(training, "x")
    consequence = say("Data for later predictions must be scaled in the same way.")
    yield _suspected(training, "x", scale, fix(title, changes, consequence, does=Action.TRANSFORM))


def _scaled_twice(training: Training, scale: Scale, layer: Layer) -> Iterator[Finding]:
    factor = layer.setting("scale")
    made = training.maker_of(layer)
    if made and isinstance(factor, float) and scale.size * factor < _TINY:
        changes = [] if argument(made, "input_shape") else remove_layer(made)
        found = _suspected(training, "x", scale, fix(say("Scale it only once"), changes, does=Action.REMOVE_STEP))
        summary = sentences(found.summary, say("{layer} divides it once more.", layer=made))
        yield replace(found, summary=summary, origin=made)


def examine(training: Training) -> Iterator[Finding]:
    if not training.seen:
        return
    rows = training.data.rows
    inputs = scale_of(rows.x)
    targets = scale_of(rows.y)
    scalers = [layer for layer in training.layers[:3] if layer.is_a(*_SCALE_BY_THEMSELVES)]
    if inputs:
        yield from _scaled_twice(training, inputs, scalers[0]) if scalers else _inputs(training, inputs)
    if targets and training.task == "numbers" and rows.y.ndim <= 3 and not _TINY < targets.size < 2 * _LARGE:
        standardised = fix(
            say("Standardise the targets"),
            _standardised(training, "y"),
            say("The model then predicts standard units: multiply by y_std and add y_mean."),
            does=Action.TRANSFORM,
        )
        yield _suspected(training, "y", targets, standardised)
