"""The TensorFlow operation that failed, whether eagerly, while tracing, or in a running graph."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from tfnbhelper._walks import first_of, only_one
from tfnbhelper.evidence import graphs
from tfnbhelper.evidence.datasets import Stage
from tfnbhelper.evidence.introspection import loaded
from tfnbhelper.evidence.messages import root_error, shapes_in
from tfnbhelper.evidence.stack import Frame, IsUser
from tfnbhelper.evidence.values import Value

_NOT_OPERATIONS = ("IteratorGetNext", "__inference", "MultiDeviceIterator")


@dataclass(frozen=True)
class Operation:
    """`frames` made it. `arguments` are all its inputs by name, and `operands` the tensors among them."""

    type: str
    operands: list[Value]
    frames: list[Frame]
    arguments: dict[str, Value] = field(default_factory=dict)
    node: str = ""
    in_dataset: bool = False
    live: Any = field(default=None, repr=False)  # its node in a graph that was running

    def result_of(self, is_place: IsUser) -> Value | None:
        """Where the frames that made it are gone, its graph still has what their statements gave."""
        return None if self.live is None else graphs.made_before(self.live, is_place)

    @property
    def direct(self) -> bool:
        """Whether the user's line called it, and not a layer, a loss or an optimizer."""
        below = _from_last_user(self.frames)
        inner = ("__call__", "call", "update_state", "apply", "fit", "evaluate", "predict", "error_handler")
        return any(f.user for f in below) and not any(f.in_keras and f.function in inner for f in below)


def _from_last_user(frames: list[Frame]) -> list[Frame]:
    """All of them, if none is the user's."""
    return frames[max((index for index, frame in enumerate(frames) if frame.user), default=0) :]


def _group(pattern: str, text: str) -> str:
    """That of the alternative which matches first."""
    match = re.search(pattern, text)
    return "".join(match.groups("")) if match else ""


def operation_in_message(message: str, frames: list[Frame]) -> Operation | None:
    """As much as the text says."""
    named = _group(r"\}\}\s*=\s*(\w+)\[|\(op: '(\w+)'\)|\[Op:(?!__inference|Iterator)(\w+)\]|of '(\w+)' Op", message)
    nodes = r"\{\{node ([^}\s]+)\}\}|\[\[node (\S+)|Detected at node '?([^\s']+)"
    node = _group(nodes, root_error(message)) or _group(nodes, message)
    if not named and not node:
        return None
    kind = named or re.sub(r"_\d+$", "", node.split("/")[-1])
    listed = _group(r"with input shapes: (.*)|Incompatible shapes: (.*)|(In\[0\].*)|(shape\[0\] = .*)", message)
    listed = re.sub(r"(In|shape)\[\d\]", "", listed).partition(" and with")[0]
    operands = [
        Value("symbolic", shape)
        for part in re.findall(r"[(\[][^()\[\]]*[)\]]", listed)
        for shape in ([()] if part == "[]" else shapes_in(part))
    ]
    return Operation(kind[:1].upper() + kind[1:], operands, frames, node=node, in_dataset="IteratorGetNext" in message)


def _called(frames: list[Frame]) -> Operation | None:
    """The generated wrapper of an operation holds its operands, eagerly and while tracing."""
    inner = [frame for frame in _from_last_user(frames) if frame.in_framework]
    if frame := first_of(f for f in inner if ".gen_" in f.module):
        name = "".join(word.capitalize() for word in frame.function.split("_"))
        parameters = frame.parameters
    elif frame := first_of(f for f in inner if f.function == "binary_op_wrapper"):
        # An operator may refuse its operands before it reaches the operation.
        name = (Value.of(frame.locals.get("op_name")).text or "").replace("truediv", "RealDiv").title()
        parameters = ("x", "y")
    else:
        return None
    if not name or name.startswith(_NOT_OPERATIONS):
        return None
    arguments = {p: value for p in parameters if p != "name" and (value := frame.value(p))}
    return Operation(name, _operands(arguments), frames, arguments)


def _operands(arguments: dict[str, Value]) -> list[Value]:
    data = [v for name, v in arguments.items() if name not in ("shape", "axis", "perm", "dim", "reduction_indices")]
    return [leaf for value in data for leaf in value.leaves]


def _from_node(node: Any, given: list[Any], is_user: IsUser, in_dataset: bool) -> Operation:
    """`given` are the arguments with which its graph was running, where they are known."""
    values = graphs.operands_at_run_time(node, given)
    if node.type == "SparseSoftmaxCrossEntropyWithLogits":
        values = [graphs.before_flattening(t) or value for t, value in zip(node.inputs, values, strict=True)]
    names = [argument.name for argument in node.op_def.input_arg]
    if len(names) != len(values):
        names = [f"values{index}" for index in range(len(values))]
        names[-1] = "axis" if node.type == "ConcatV2" else names[-1]
    arguments = {
        name: (name in ("shape", "axis") and graphs.constant_shape(tensor)) or value
        for name, tensor, value in zip(names, node.inputs, values, strict=True)
    }
    frames = graphs.frames_of(node, is_user)
    return Operation(node.type, _operands(arguments), frames, arguments, node.name, in_dataset, node)


def _fits_message(node: Any, message: str) -> bool:
    """One name can stand in several graphs; the message may tell which node is meant."""
    requested = re.search(r"requested shape has (\d+)", message)
    if requested and node.type == "Reshape" and (shape := graphs.constant_shape(node.inputs[1])) and shape.as_shape:
        return math.prod(filter(None, shape.as_shape)) == int(requested[1])
    return True


def _the_one(candidates: list[Operation]) -> Operation | None:
    if len(candidates) > 1:  # a node whose shapes are all known would have failed while tracing
        candidates = [c for c in candidates if any(v.size is None for v in c.operands)]
    return only_one(candidates)


def find_operation(message: str, frames: list[Frame], pipeline: list[Stage], is_user: IsUser) -> Operation | None:
    if called := _called(frames):
        return called
    said = operation_in_message(message, frames)
    if not said or not said.node or not loaded("tensorflow"):
        return said
    running, arguments = graphs.running_function(frames)
    nodes = [] if said.in_dataset else graphs.nodes_named(running, said.node)
    in_dataset = not nodes and bool(pipeline)
    if in_dataset:
        nodes = graphs.nodes_named([stage.graph for stage in pipeline], said.node)
    found = _the_one(
        [
            _from_node(node, arguments if node.graph in running[:1] else [], is_user, in_dataset)
            for node in nodes
            if _fits_message(node, message)
        ]
    )
    if not found or found.type == "BroadcastGradientArgs":  # its inputs are only shapes
        return replace(said, frames=[], in_dataset=in_dataset)
    if len(said.operands) == len(found.operands):
        found.operands[:] = [
            Value("symbolic", told.shape, known.dtype) if known.size is None else known
            for told, known in zip(said.operands, found.operands, strict=True)
        ]
    return found
