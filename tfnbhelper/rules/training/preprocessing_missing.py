"""A pretrained network is given pixels on another scale than its weights were made for.

MobileNet, Inception, Xception and the V2 ResNets take -1 to 1, and VGG and ResNet50 take centred values of 0 to 255.
EfficientNet, ConvNeXt and MobileNetV3 scale 0 to 255 by themselves.

Advice: Pass pixels of 0 to 255 through the network's own preprocess_input.

Before:
    model.fit(images / 255, labels)  # on ResNet50

After:
    model.fit(keras.applications.resnet.preprocess_input(images), labels)
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import Change
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.retraining import change_splits
from tfnbhelper.provenance.scales import preparing_steps, scale_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.source.origins import dotted_name
from tfnbhelper.source.refs import Ref

_MODULES = (
    (r"EfficientNet.*|ConvNeXt.*|MobileNetV3.*", ""),
    (r"ResNet\d+V2", "resnet_v2"),
    (r"ResNet\d+", "resnet"),
    (r"VGG\d+", "vgg16"),
    (r"DenseNet\d+", "densenet"),
    (r"MobileNet(V2)?|Inception.*|Xception|NASNet.*", "mobilenet_v2"),
)
_SCALING = ("preprocess_input", "Rescaling", "Normalization", "Lambda", "BatchNormalization")


def _has_weights(training: Training, base: Ref) -> bool:
    weights = base.arg(1, "weights")
    return not weights or bool((value := training.value(weights)) and value.text)


def examine(training: Training) -> Iterator[Finding]:
    split = training.data
    scale = scale_of(split.rows.x) if split else None
    inside = [r for r in training.behind if r.last_identifier in _SCALING or isinstance(r.node, ast.BinOp)]
    if (
        not split
        or not scale
        or scale.low < 0
        or training.is_loop
        or any(r.last_identifier != "BatchNormalization" for r in inside)
    ):
        return
    for base in (
        call for call in training.making if "applications" in dotted_name(call) and _has_weights(training, call)
    ):
        module = next((module for pattern, module in _MODULES if re.fullmatch(pattern, base.last_identifier)), None)
        is_fraction = scale.high <= 1
        if module is None or (module == "" and not is_fraction) or base.arg(None, "include_preprocessing"):
            continue
        pixels = "{} * 255" if is_fraction else "{} * 1.0"
        code = f"{training.keras}.applications.{module}.preprocess_input({pixels})" if module else pixels
        changes = change_splits(training, "x", Change(code, code.replace("{}", '{tf}.cast({}, "float32")')))
        summary = say(
            "{data} runs from {scale}, which is not what the weights of {base} were made for.",
            data=split.x,
            scale=str(scale),
            base=base.last_identifier,
        )
        steps = preparing_steps(training, split.x)
        yield Finding(
            summary,
            steps[-1].step if steps else base,
            [tensor(split.x, training.value(split.x))],
            [
                fix(
                    "Prepare the pixels as the network expects",
                    changes,
                    "Data for later predictions must be prepared in the same way.",
                )
            ],
            # Values of 0 to 1 lie within what these take, and serve almost as well.
            is_suspicion=is_fraction and module in ("mobilenet_v2", "resnet_v2", "densenet"),
        )
