"""How a model ends, and what its loss takes that ending for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tfnbhelper.evidence.introspection import fields, mapping
from tfnbhelper.evidence.models import Layer, Model
from tfnbhelper.library.calls import argument, is_call, short_name
from tfnbhelper.provenance.training import Training
from tfnbhelper.source.origins import resolve, returned
from tfnbhelper.source.refs import Ref

WEIGHTED = ("Dense", "BaseConv", "Conv", "BaseConvTranspose")
_ACTIVATING = {"Softmax": "softmax", "ReLU": "relu"}
_KEEP_VALUES = ("Dropout", "Flatten", "Reshape")
ACTIVATION_FUNCTIONS = ("softmax", "sigmoid", "relu", "tanh", "log_softmax")


@dataclass(frozen=True)
class Activation:
    """`call` makes the layer or applies the function, and `argument` names the activation in it."""

    name: str
    call: Ref | None
    argument: Ref | None = None

    @property
    def place(self) -> Ref | None:
        return self.argument or self.call


@dataclass(frozen=True)
class Head:
    """`activations` are those from the last layer with weights on, in order; the first is that layer's own."""

    layer: Layer
    activations: tuple[Activation, ...]

    @property
    def applied(self) -> list[Activation]:
        return [activation for activation in self.activations if activation.name != "linear"]

    @property
    def last(self) -> Activation:
        return (self.applied or self.activations)[-1]

    @property
    def width(self) -> int | None:
        return self.layer.setting("units") or self.layer.setting("filters")  # type: ignore[no-any-return]

    @property
    def is_softmax_of_one(self) -> bool:
        return self.width == 1 and self.last.name == "softmax"


def activation_of(training: Training, layer: Layer) -> Activation:
    made = training.maker_of(layer)
    return Activation(
        _ACTIVATING.get(layer.cls) or layer.setting("activation") or "", made, argument(made, "activation")
    )


def _backwards_from(training: Training, result: Ref, model: Layer) -> Iterator[Layer | Activation | None]:
    """The last steps of code that computes an output. None stands for one that is not understood."""
    while result.name and (earlier := resolve(result)) != result:
        result = earlier
    if result in training.model_calls:
        yield from _backwards(training, model)
        return
    inner = model.own.get(result.word) if result.is_on_self else None
    if not result.args or (inner is None and not is_call(result, *ACTIVATION_FUNCTIONS)):
        yield None
        return
    if inner is None:
        yield Activation(short_name(result), result)
    else:
        yield from _backwards(training, Layer(inner))
    yield from _backwards_from(training, result.args[0], model)


def _backwards(training: Training, layer: Layer) -> Iterator[Layer | Activation | None]:
    if not layer.is_model:
        yield layer.core
    elif cls := training.class_of(layer):
        results = returned(cls.methods["call"]) if "call" in cls.methods else []
        yield from _backwards_from(training, results[0], layer) if len(results) == 1 else [None]
    elif layer.custom or len(Model(layer.live).outputs) > 1:
        yield None
    else:
        for child in reversed(layer.children):
            yield from _backwards(training, child)


def head_of(training: Training) -> Head | None:
    model = training.model
    output = argument(training.loss_call, "y_pred")
    if not model or (training.is_loop and not output):
        return None
    found: list[Activation] = []
    for step in _backwards_from(training, output, model) if output else _backwards(training, model):
        if isinstance(step, Activation):
            found.insert(0, step)
        elif not step or step.custom:
            break
        elif step.is_a(*WEIGHTED):
            return Head(step, (activation_of(training, step), *found))
        elif step.is_a("Activation", *_ACTIVATING):
            found.insert(0, activation_of(training, step))
        elif not step.is_a(*_KEEP_VALUES):
            break
    return None


@dataclass(frozen=True)
class Loss:
    """`place` is its string or its name, and `call` is the one that takes its options, if any does."""

    place: Ref
    call: Ref | None
    from_logits: bool


def loss_of(training: Training) -> Loss | None:
    """Only a ready-made one."""
    named = training.loss_call.func if training.loss_call else argument(training.compile_call, "loss")
    if not named or training.family == "other":
        return None
    place = resolve(named)
    if len(place.items) == 1:
        place = resolve(place.items[0])
    call = place if place.is_call else training.loss_call
    flag = training.facts(argument(call, "from_logits"))
    live = fields(training.model.own.get("loss")) if training.model and not training.is_loop else {}
    told = mapping(live.get("_fn_kwargs")).get("from_logits", flag.live)
    return Loss(place.func, call, bool(told) or "logits" in training.loss_name)
