"""A loss or metric whose targets and predictions do not go together: the facts, and the edits on each side."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, replace

from tfnbhelper.evidence.datasets import stages
from tfnbhelper.evidence.losses import loss_family
from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.evidence.models import Layer, Model
from tfnbhelper.evidence.statistics import Statistics
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import Edit, Shape, TensorInfo
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.shapes import batched, compare
from tfnbhelper.proposals.finding import Finding, tensor
from tfnbhelper.proposals.losses import loss_names, swap
from tfnbhelper.proposals.sizes import Correction, correct
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, run_data
from tfnbhelper.provenance.layers import building_calls, constructor, is_trained
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_SHAPE = r"(\([\w, ?]*\))"
_SAID = (
    rf"target\.shape={_SHAPE}, output\.shape={_SHAPE}",
    rf"target shape {_SHAPE} and prediction shape {_SHAPE}",
    rf"Shapes {_SHAPE} and {_SHAPE} are incompatible",
    rf"labels\.shape={_SHAPE} and logits\.shape={_SHAPE}",
)
_ABOUT_FIT = r"(?i)shape|dimension|rank|broadcast|label value|string to float|must be 1-d|squeeze"
_KEEPS_SHAPE = ("Activation", "Softmax", "Dropout", "BatchNormalization", "ReLU", "LeakyReLU")


@dataclass(frozen=True)
class LossMismatch:
    """`target` and `output` have None for the batch."""

    data: Data
    target: Shape
    output: Shape
    loss: str
    is_metric: bool
    model: Model | None
    calls: list[Ref]  # those that built the model and the loss
    index: int = 0  # which of the model's outputs

    @property
    def family(self) -> str:
        return loss_family(self.loss)

    @property
    def numbers(self) -> Statistics | None:
        return label_numbers(self.data)

    @property
    def one_per_output(self) -> bool:
        """Whether there is one number, such as a class id, for each row of predictions."""
        return self.target in (self.output[:-1], (*self.output[:-1], 1)) and len(self.output) > 1

    def tensors(self, remark: str = "", gaps: tuple[int, ...] | None = None) -> list[TensorInfo | None]:
        value = self.data.value
        known = value and value.shape is not None and batched(value.shape) == self.target
        labels = tensor(self.data.label.removeprefix("the "), value if known else self.target)
        return compare(labels, tensor("model output", self.output), remark, gaps)

    def _last_layers(self) -> list[Layer]:
        layers = self.model.layers if self.model else []
        if self.model and len(self.model.outputs) > 1:
            name = self.model.output_names[self.index]
            return [layer for layer in layers if layer.name == name]
        return layers[::-1]

    @property
    def head(self) -> Layer | None:
        """The layer whose size is the output's last axis."""
        for layer in self._last_layers():
            core = layer.core
            if self.output[-1] in (core.setting("units"), core.setting("filters")):
                return core
            if not layer.is_a(*_KEEPS_SHAPE) and not (self.model and self.model.custom):
                break
        return None

    @property
    def activating(self) -> Layer | None:
        """The layer whose activation the output has."""
        last = next((layer.core for layer in self._last_layers() if not layer.is_a("Dropout")), None)
        return self.head if self.model and self.model.custom else last

    @property
    def activation(self) -> str:
        layer = self.activating
        return "softmax" if layer and layer.is_a("Softmax") else str(layer and layer.setting("activation") or "")

    def head_call(self, case: Case) -> Ref | None:
        if self.model:
            return constructor(case, self.head, self.model, self.calls) if self.head else None
        dense = [call for call in self.calls if call.last_identifier == "Dense"]
        return dense[-1] if dense else None

    def set_activation(self, case: Case, name: str) -> list[Edit]:
        layer = self.activating
        call = constructor(case, layer, self.model, self.calls) if layer else None
        if not call or self.activation in (name, "linear"):
            return []
        given = call.arg(0 if call.last_identifier == "Activation" else 1, "activation")
        return edits.replace(given, f'"{name}"') if given else []


def label_numbers(data: Data) -> Statistics | None:
    """The labels' values. A dataset's are known only if it holds them unchanged."""
    if data.whole and data.is_dataset:
        pipeline = stages(data.whole)
        plain = not any(stage.function for stage in pipeline)
        held = pipeline[0].tensors if plain else []
        return held[1].statistics if len(held) == 2 else None
    return data.value.statistics if data.value else None


def loss_mismatch(case: Case) -> LossMismatch | None:
    if not case.match_message(_ABOUT_FIT) or (case.op and case.op.direct and not _called_by_user(case)):
        return None
    return _in_own_loop(case) if _called_by_user(case) else _in_fit(case)


def _called_by_user(case: Case) -> bool:
    return bool(case.loss and case.loss.caller and (not case.run or case.loss.caller is not case.run.caller))


def _loss_in_graph(case: Case) -> str | None:
    node = case.op.node if case.op and not case.op.in_dataset else ""
    found = re.search(r"(?:compile_loss/(?:\w+_loss/)?|^(?:gradient_tape/)?(?=\w*(?:entropy|_error)/))(\w+)", node)
    return found[1] if found else None


def _in_fit(case: Case) -> LossMismatch | None:
    data = run_data(case, "y") or Data(None, None, None, "y")
    model = case.run.model if case.run else None
    may_be_loss = not case.run and not case.call("load_weights", "set_weights", "restore")
    said = next(filter(None, map(case.match_message, _SAID)), None) if may_be_loss else None
    calls = building_calls(case)
    if case.loss and case.loss.target and case.loss.output:
        name, shapes = case.loss.name, [case.loss.target.shape, case.loss.output.shape]
    elif model and _loss_in_graph(case) and len(model.losses) == 1:
        name, shapes = model.losses[0], [data.shape, _output_shape(case, model)]
    elif said:
        name, shapes = _loss_in_text(case, calls), list(shapes_in(" ".join(said.groups())))
    else:
        return None
    if len(shapes) != 2 or not shapes[0] or not shapes[1]:
        return None
    target, output, index = batched(shapes[0]), batched(shapes[1]), 0
    if model and len(model.outputs) > 1:
        index = next((i for i, out in enumerate(model.outputs) if batched(out.shape or ()) == output), 0)
        data = _one_of(data, index, model.output_names[index])
    elif data.shape and batched(data.shape) + (1,) == target:
        target = target[:-1]  # Keras added that axis
    return LossMismatch(data, target, output, name, bool(case.loss and case.loss.is_metric), model, calls, index)


def _one_of(data: Data, index: int, name: str) -> Data:
    made = resolve(data.ref) if data.ref else None
    keys = [key.literal for key in made.children("keys")] if made else []
    refs = (made.children("values") if keys else made.items) if made else []
    values = data.value.items if data.value else []
    position = keys.index(name) if name in keys else index
    value = values[position] if position < len(values) else None
    return Data(refs[position] if position < len(refs) else None, value, value, "y")


def _loss_in_text(case: Case, calls: list[Ref]) -> str:
    named = [frame.function for frame in case.evidence.frames if loss_family(frame.function) != "other"]
    compiled = [r for call in calls if call.last_identifier == "compile" for r in loss_names(call.arg(1, "loss"))]
    words = [str(ref.literal or ref.last_identifier) for ref in compiled[-1:]]
    quoted = re.findall(r"\w*crossentropy", case.message)
    if case.match_message(r"must have rank \(ndim\) `target.ndim - 1`"):
        quoted.insert(0, "sparse_categorical_crossentropy")
    return next(iter([*words, *named, *quoted]), "the loss")


def _in_own_loop(case: Case) -> LossMismatch | None:
    loss = case.loss
    if not loss or not loss.target or not loss.output or not loss.target.shape or not loss.output.shape:
        return None
    site = case.at(loss.caller)
    pairs = [(c, c.arg(0, "y_true", "labels"), c.arg(1, "y_pred", "logits")) for c in case.calls(site=site)]
    pairs = [p for p in pairs if p[1] and p[2] and (len(pairs) == 1 or _is_loss_call(case, p[0]))]
    call, labels, predictions = pairs[0] if pairs else (None, None, None)
    behind = calls_behind(predictions)
    callees = [case.value(c.child("func")) for c in reversed(behind)]
    live = next((value for value in callees if value and value.kind == "model"), None)
    model = Model(live.live) if live else case.run.model if case.run else None
    calls = [*(building_calls(case) if case.run else behind), *([call] if call else [])]
    value = loss.target
    named = case.value(labels)
    value = named if named and named.is_tensor else value
    shapes = batched(value.shape or ()), batched(loss.output.shape)
    return LossMismatch(Data(labels, value, value, "y"), *shapes, loss.name, loss.is_metric, model, calls)


def _is_loss_call(case: Case, call: Ref) -> bool:
    callee: Value | None = case.value(call.receiver if call.last_identifier == "update_state" else call.child("func"))
    return bool(callee and callee.is_a("Loss", "Metric")) or loss_family(call.last_identifier) != "other"


def loss_refs(case: Case, found: LossMismatch) -> list[Ref]:
    """Where the failing loss or metric is named."""
    compiles = [call for call in found.calls if call.last_identifier == "compile"]
    if _called_by_user(case) or not compiles:
        roots = [call.child("func") for call in found.calls[-1:]]
    else:
        roots = [compiles[-1].arg(None, "metrics") if found.is_metric else compiles[-1].arg(1, "loss")]
    named = [ref for root in roots for ref in loss_names(root)]
    return [ref for ref in named if loss_family(str(ref.literal or ref.last_identifier)) == found.family]


def metric_refs(case: Case, found: LossMismatch) -> list[Ref]:
    compiles = [call for call in found.calls if call.last_identifier == "compile"]
    if compiles:
        return loss_names(compiles[-1].arg(None, "metrics"))
    calls = [
        call for call in case.relevant_nodes(ast.Call) if call.last_identifier.endswith(("Accuracy", "Crossentropy"))
    ]
    return [func for call in calls if (func := call.child("func"))]


def swap_loss(case: Case, found: LossMismatch, family: str) -> list[Edit]:
    """Change the loss, and the metrics that go with it."""
    named = loss_refs(case, found)
    if not swap(case, named, found.family, family):
        return []
    metrics = metric_refs(case, found) if found.family != "regression" else []
    return swap(case, [*named, *metrics], found.family, family)


def loss_or_labels(case: Case, found: LossMismatch, swapped: FixPlan | None, encoded: FixPlan | None) -> Finding:
    """The origin and fixes where either the loss or the labels' encoding can give way. The caller words it."""
    has_worked = (case.run and case.run.validating) or is_trained(case, found.model)
    if has_worked and encoded and not _called_by_user(case):
        cost = "Training that gave this loss the other kind of labels would then fail."
        return Finding("", found.data.origin, fixes=[encoded, swapped and replace(swapped, consequence=cost)])
    return Finding("", next(iter(loss_refs(case, found)), found.data.origin), fixes=[swapped, encoded])


def _output_shape(case: Case, model: Model) -> Shape | None:
    """A subclassed model declares no output, but the loss's node has it as an operand."""
    if model.outputs:
        return model.outputs[0].shape
    return case.op.operands[0].shape if case.op and case.op.operands and "Softmax" in case.op.type else None


def resize_head(case: Case, found: LossMismatch, units: int) -> Correction | None:
    """One unit takes a sigmoid, and several classes a softmax."""
    call = found.head_call(case)
    size = call.arg(0, "units", "filters") if call else None
    if not size:
        return None
    resized = correct(case, size, units)
    if units == 1 and found.activation == "softmax":
        return Correction(resized.origin, resized.edits + found.set_activation(case, "sigmoid"))
    if found.output[-1] == 1 and found.activation == "sigmoid" and found.family in ("sparse", "categorical"):
        return Correction(resized.origin, resized.edits + found.set_activation(case, "softmax"))
    return resized
