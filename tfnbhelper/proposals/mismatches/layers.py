"""A layer that refused its input: what it has, what it wants, and the layer that gave it that."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.evidence.models import Layer, describe
from tfnbhelper.model.diagnosis import Shape, TensorInfo
from tfnbhelper.model.shapes import batched, compare, mark
from tfnbhelper.proposals.finding import tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import applying_call, building_calls, constructor, layers_before
from tfnbhelper.source.origins import dotted_name
from tfnbhelper.source.refs import Ref

_KEEPS_RANK = (
    *("Dropout", "BaseSpatialDropout", "BatchNormalization", "BatchNormalizationBase", "LayerNormalization"),
    *("Activation", "ReLU", "LeakyReLU", "Dense", "Rescaling", "Normalization", "Masking", "GaussianNoise"),
    *("BaseConv", "Conv", "BasePooling", "Pooling1D", "Pooling2D", "Pooling3D"),
)


@dataclass(frozen=True)
class LayerMisfit:
    """`rank` is the rank that it wants, or `width` the last size. `before` are the earlier layers, nearest first."""

    name: str
    has: Shape
    rank: int | None
    width: int | None
    layer: Layer | None
    made: Ref | None
    before: list[Layer]
    applied: Ref | None

    @property
    def label(self) -> str:
        return describe(self.layer) if self.layer else self.made.last_identifier if self.made else self.name

    @property
    def shaper(self) -> Layer | None:
        """The nearest earlier layer that set the rank. None means that the model's input did."""
        for layer in self.before:
            keeps = layer.is_a(*_KEEPS_RANK) or (layer.core.is_a("RNN") and layer.core.setting("return_sequences"))
            if not keeps:
                return None if layer.is_a("InputLayer") else layer
        return None

    def shaper_call(self, case: Case) -> Ref | None:
        if self.layer:
            return constructor(case, self.shaper.core) if self.shaper else None
        calls = [call for call in building_calls(case) if ".layers." in dotted_name(call)]
        earlier = calls[: calls.index(self.made)] if self.made in calls else []
        keeps = (*_KEEPS_RANK, "Input", "InputLayer", "Bidirectional")
        return next(
            (
                c
                for c in reversed(earlier)
                if not c.last_identifier.startswith(keeps) and not c.arg(None, "return_sequences")
            ),
            None,
        )

    def tensors(self, remark: str = "") -> list[TensorInfo | None]:
        has = tensor(f"input of {self.label}", self.has)
        if self.width:
            return compare(has, tensor("it was built for", (*self.has[:-1], self.width)), remark)
        return [mark(has, -1, remark=remark or f"{self.rank} axes are needed")]


def layer_misfit(case: Case) -> LayerMisfit | None:
    named = case.match_message(r"layer ['\"]?([\w-]+)['\"]? is incompatible with the layer")
    rank = case.match_message(r"expected (?:min_)?ndim=(\d+), found ndim=\d+\. Full shape received: ([(\[].*?[)\]])")
    width = case.match_message(
        r"expected axis -1 ?of input shape to have value (\d+),? but received input with shape ([(\[].*?[)\]])"
    )
    kernel = case.match_message(
        r"Kernel shape must have the same length as input.*kernel of shape (\(.*?\)) and input of shape (\(.*?\))"
    )
    said = rank or width or kernel
    if not said:
        return None
    has = next(iter(shapes_in(said[2])), ())
    has = batched(has) if len(has) > 1 else has
    wanted = len(shapes_in(kernel[1])[0]) if kernel else int(rank[1]) if rank else None
    call = case.evidence.layer_calls[-1] if case.evidence.layer_calls else None
    name = named[1] if named else ""
    if not call:
        kind = re.sub(r"_\d+$|_", "", name)
        made = [c for c in building_calls(case) if c.last_identifier.lower() == kind]
        return LayerMisfit(
            name, has, wanted, int(width[1]) if width else None, None, made[-1] if made else None, [], None
        )
    wrapper = next((c for c in case.evidence.layer_calls[-2:] if c.layer.core != c.layer), call)
    layer = wrapper.layer
    applied = applying_call(case, layer, case.at(wrapper.caller))
    made_by_call = constructor(case, layer.core)
    return LayerMisfit(
        name, has, wanted, int(width[1]) if width else None, layer, made_by_call, layers_before(case, layer), applied
    )
