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

from tfnbhelper.library.calls import argument, is_named, short_name
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.data import line_of
from tfnbhelper.provenance.scales import Scale, scale_of
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, fix, tensors_at
from tfnbhelper.rules.training._data import change_splits, in_floats
from tfnbhelper.rules.training._model import pretrained_bases
from tfnbhelper.source.refs import Ref

# The networks, and the module of their preprocess_input. The first scale pixels by themselves.
_MODULES = {
    r"EfficientNet.*|ConvNeXt.*|MobileNetV3.*": "",
    r"ResNet\d+V2": "resnet_v2",
    r"ResNet\d+": "resnet",
    r"VGG\d+": "vgg16",
    r"DenseNet\d+": "densenet",
    r"MobileNet(V2)?|Inception.*|Xception|NASNet.*": "mobilenet_v2",
}
_SCALING = ("preprocess_input", "Rescaling", "Normalization", "Lambda")


def _unprepared(training: Training, scale: Scale, base: Ref, module: str) -> Finding:
    data = training.data.x
    is_fraction = scale.high <= 1
    code = "{} * 255" if is_fraction else "{} * 1.0"
    if module:
        code = f"{training.keras}.applications.{module}.preprocess_input({code})"
    prepared = fix(
        say("Prepare the pixels as the network expects"),
        change_splits(training, "x", in_floats(code)),
        say("Data for later predictions must be prepared in the same way."),
        does=Action.TRANSFORM,
    )
    summary = say(
        "{data} runs from {scale}, which is not what the weights of {base} were made for.",
        data=data,
        scale=scale,
        base=short_name(base),
    )
    # Values of 0 to 1 lie within what these take, and serve almost as well.
    is_near = is_fraction and module in ("mobilenet_v2", "resnet_v2", "densenet")
    origin = line_of(data) if is_fraction else base
    return Finding(summary, origin, tensors_at(training, data), [prepared], is_suspicion=is_near)


def examine(training: Training) -> Iterator[Finding]:
    scale = scale_of(training.x)
    scales_inside = any(is_named(ref, *_SCALING) or isinstance(ref.node, ast.BinOp) for ref in training.behind)
    if not scale or scale.low < 0 or training.is_loop or scales_inside:
        return
    for base in pretrained_bases(training):
        for pattern, module in _MODULES.items():
            is_needed = (module or scale.high <= 1) and not argument(base, "include_preprocessing")
            if is_needed and re.fullmatch(pattern, short_name(base)):
                yield _unprepared(training, scale, base, module)
