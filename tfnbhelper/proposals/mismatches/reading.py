"""Finds the mismatch of a failure. The message only tells which consumer refused."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from tfnbhelper.evidence.messages import gist, shapes_in
from tfnbhelper.evidence.models import Layer, describe
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import batched, broadcasts, fits
from tfnbhelper.proposals.mismatch import Consumer, Mismatch, Side
from tfnbhelper.proposals.mismatches.inputs import input_mismatch, is_given_a_scalar
from tfnbhelper.proposals.mismatches.layers import layer_misfit
from tfnbhelper.proposals.mismatches.losses import loss_mismatch
from tfnbhelper.proposals.mismatches.reshapes import reshaping
from tfnbhelper.proposals.mismatches.samples import differing_samples
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, run_data
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.layers import applying_call, constructor, failing_model
from tfnbhelper.provenance.operands import op_name, operands_of, operation_site, parts
from tfnbhelper.provenance.trails import Step
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import definition, resolve
from tfnbhelper.source.refs import Ref

_ABOUT_SHAPES = (
    r"(?i)shape|dimension|ndim|\brank\b|size-incompatible|broadcast|depth|channels|cardinality|\baxis\b|size of"
    r"|output size|not a matrix|number of samples|out of bounds|values to unpack|initial_state|must be \d-d|num_classes"
    r"|array with dim|inconsistent numbers of samples|features as input|Expected 2D array"
)
_KINDS_OF_OPERATIONS = {
    "conv2d": "convolution-operands",
    "matmul": "matmul-sizes",
    "concat": "joined-shapes-differ",
    "pack": "joined-shapes-differ",
}
_SHRUNK = r"Computed output size would be|Negative dimension size caused by|dimensions in the output is <= 0"


def _misuses_a_prediction(case: Case) -> bool:
    """An error of NumPy or scikit-learn is ours where the value that does not fit came from a model."""
    applied = [
        call.receiver if call.last_identifier.startswith("predict") else call.child("func")
        for call in case.calls_behind()
    ]
    return any(case.kind(ref) == "model" for ref in applied)


def is_about_shapes(case: Case) -> bool:
    return bool(case.match_message(_ABOUT_SHAPES) or is_given_a_scalar(case)) and (
        case.evidence.in_framework or _misuses_a_prediction(case)
    )


def _told(case: Case) -> tuple[int, ...]:
    words = re.sub(r"\{\{.*|\[Op:.*|with input shapes.*", "", gist(case.message))
    numbers = [int(number) for number in re.findall(r"(?<![\w.])\d{1,7}(?![\w.])", words)]
    return tuple(dict.fromkeys(number for number in numbers if number > 1))[:4]


def _model_roots(case: Case) -> list[Ref | None]:
    """The expressions behind which the failing model was built."""
    if case.run_call:
        return [case.run_call.receiver]
    applied = [applying_call(case, call.layer, case.at(call.caller)) for call in case.evidence.layer_calls]
    return [call.child("func") for call in applied[:1] if call] or [site.expression for site in case.sites[-1:]]


def _input_roots(case: Case) -> list[Ref | None]:
    data = model_input(case)
    return [data.ref] if data else []


def _value_side(case: Case, ref: Ref | None, value: Value | None, label: str = "") -> Side:
    """Where the value is a parameter that Keras filled in, its trail goes on in the model or in the data."""
    passed = [found for r in (lineage(ref) if ref else []) if r.name and (found := definition(r)) and not found.value]
    names = [found.target for found in passed if isinstance(found.target.node, ast.arg)]
    places = {[p.text for p in name.parent.args if p.text != "self"].index(name.text) for name in _positional(names)}
    roots = [ref]
    if places and case.run and (case.loss or not case.evidence.layer_calls):
        labels = run_data(case, "y")
        roots += [labels.ref if labels else None] * (0 in places) + _model_roots(case) * (places != {0})
    elif places:
        roots += [*_model_roots(case), *_input_roots(case)]
    data = Data(ref, value, value) if ref and value else None
    return Side(
        case,
        label or (ref.label if ref else "its input"),
        value.shape if value else None,
        roots,
        data,
        failing_model(case),
    )


def _positional(parameters: list[Ref]) -> list[Ref]:
    return [name for name in parameters if name.text != "self" and name in name.parent.args]


def _data_side(case: Case, data: Data, shape: Shape | None) -> Side:
    return Side(case, data.label, shape, [data.ref], data)


def _of_samples(case: Case) -> Mismatch | None:
    if not (pair := differing_samples(case)):
        return None
    x, y = (_data_side(case, data, data.shape) for data in pair)
    rows = [(side.shape or (0,))[0] for side in (x, y)]
    sentence = say("{x} has {rows[0]} samples, but {y} has {rows[1]}.", x=x.label, y=y.label, rows=tuple(rows))
    return Mismatch("samples", "sample-counts-differ", sentence, y, x, case.site)


def _of_loss(case: Case) -> Mismatch | None:
    found = loss_mismatch(case)
    if not found or case.match_message("label value|string to float"):
        return None
    target, output = found.target, found.output
    if case.loss and case.loss.target and case.loss.output and case.loss.target.shape and case.loss.output.shape:
        if not fits(case.loss.target.shape[:1], case.loss.output.shape[:1]):
            target, output = case.loss.target.shape, case.loss.output.shape
    if fits(target, output[:-1] if found.family == "sparse" else output):
        return None
    predictions = next((call.arg(1, "y_pred", "logits") for call in found.calls[-1:] if not case.run), None)
    model = Side(
        case, "the model's output", output, [predictions] if predictions else _model_roots(case), None, found.model
    )
    sentence = say(
        "The model outputs {output}, but {labels} is {target}.", output=output, labels=found.data.label, target=target
    )
    kind = "units-do-not-match-targets" if fits(target[:-1], output[:-1]) else "output-shape-differs"
    return Mismatch("loss", kind, sentence, _data_side(case, found.data, target), model, case.site)


def _of_model(case: Case) -> Mismatch | None:
    if not (fed := input_mismatch(case)):
        return None
    model = Side(case, f"input of {fed.model_name}", fed.wants, [fed.model_ref], None, fed.model)
    data = _value_side(case, fed.data.ref, None, fed.data.label)
    data.shape, data.data = fed.has, fed.data
    if made := resolve(fed.data.ref) if fed.data.ref else None:  # by another model
        data.model = case.model_at(made.receiver if made.last_identifier == "predict" else made.child("func"))
    return Mismatch(
        "model", "input-size-differs", fed.say("{data} is {has}, but {model} takes {wants}."), data, model, case.site
    )


def _of_reshape(case: Case) -> Mismatch | None:
    found = reshaping(case)
    if not found or not found.call:
        return None
    source = _value_side(case, found.source, Value("tensor", found.has))
    source.data = None
    asked = Side(case, "requested shape", found.wants, own_steps=[Step(found.call, found.has, found.wants)])
    sentence = say(
        "{source} is {has}, which cannot be reshaped to {wants}.", source=source.label, has=found.has, wants=found.wants
    )
    return Mismatch("reshape", "reshape-size", sentence, source, asked, found.call)


def _of_weight(case: Case) -> Mismatch | None:
    call = case.call("add_weight", "Variable")
    given = call.arg(None, "shape") or call.arg(0) if call else None
    value = case.value(given)
    shape = value.as_shape if value else None
    if not call or not given or not shape or None not in shape:
        return None
    sentence = say(
        "{call} is given the shape {shape}, but every size of a weight must be fixed.",
        call=call.last_identifier,
        shape=shape,
    )
    has = Side(case, given.label, shape, own_steps=[Step(call, None, shape)])
    return Mismatch("weight", "shapes-differ", sentence, has, Side(case, "a weight", None), call)


def _of_merge(case: Case, applied: Ref | None, inputs: list[Value], layer: Layer) -> Mismatch | None:
    given = applied.arg(0, "inputs") if applied else None
    refs: list[Ref | None] = [*resolve(given).items] if given else []
    refs = refs if len(refs) == len(inputs) else [None] * len(inputs)
    shapes = [value.shape or () for value in inputs]
    joined = layer.is_a("Concatenate")
    other = next(
        (i for i, s in enumerate(shapes) if not fits(s[:-1] if joined else s, shapes[0][:-1] if joined else shapes[0])),
        1,
    )
    a, b = (_value_side(case, refs[i], inputs[i], "" if refs[i] else f"input {i + 1}") for i in (0, other))
    a.own_steps = [Step(made, layer=layer) for made in [constructor(case, layer) or case.call()] if made]
    sentence = say(
        "{a} is {a_shape} and {b} is {b_shape}, so {layer} cannot join them.",
        a=a,
        b=b,
        a_shape=a.shape,
        b_shape=b.shape,
        layer=layer.cls,
    )
    return Mismatch("merge", "merged-shapes-differ", sentence, a, b, applied)


def _shape_at(case: Case, ref: Ref) -> Shape | None:
    return value.shape if (value := case.value(ref)) else None


def _wanted_by(case: Case, layer: Layer, has: Shape) -> tuple[str, Shape | None, str]:
    """The kind, the shape that the layer takes as far as that is known, and the sentence."""
    refused = layer_misfit(case)
    if refused and refused.rank:
        return (
            "layer-needs-another-rank",
            (None,) * refused.rank,
            f"{{layer}} takes {refused.rank} axes, but gets {{has}}.",
        )
    if refused and refused.width:
        sentence = f"{{layer}} was built for {refused.width} features, but gets {{has}}."
        return "layer-built-for-another-width", (*has[:-1], refused.width), sentence
    if layer.is_a("Reshape") and (target := layer.setting("target_shape")):
        return (
            "reshape-layer-size",
            (None, *target),
            f"Reshape gets {{has}}, whose samples cannot be reshaped to {target}.",
        )
    if case.match_message(_SHRUNK):
        return "maps-shrink-to-nothing", None, "{layer} gets {has}, which is smaller than its window."
    return "shapes-differ", None, "{layer} cannot take its input of {has}."


def _of_layer(case: Case) -> Mismatch | None:
    calls = [call for call in case.evidence.layer_calls if not call.layer.is_model]
    call = next((c for c in calls if c.layer.core != c.layer or c.layer.is_a("RNN")), calls[-1] if calls else None)
    if (
        not call
        or not call.inputs
        or (has := call.inputs[0].shape) is None
        or (call.layer.custom and case.op and case.op.direct)
    ):
        return None
    layer, applied = call.layer, applying_call(case, call.layer, case.at(call.caller))
    if layer.is_a("Merge", "_Merge") and len(call.inputs) > 1:
        return _of_merge(case, applied, call.inputs, layer)
    made, callee = constructor(case, layer.core), applied.child("func") if applied else None
    if (
        made
        and callee
        and callee.is_call
        and callee.last_identifier == made.last_identifier
        and callee.node != made.node
    ):
        made = callee  # it is made where it is called, which is surer than its place among its like
    own = [Step(made, has, None, layer.core)] if made else []
    kind, wanted, sentence = _wanted_by(case, layer, has)
    argument = applied.arg(0, "inputs") if applied else None
    given = _value_side(case, argument, call.inputs[0], f"input of {describe(layer)}")
    if (state := applied and applied.arg(1, "initial_state")) and layer.core.is_a("RNN") and kind == "shapes-differ":
        wanted = (None, layer.core.setting("units"))
        states = [v for v in (case.value(state) or Value("none")).leaves if v.shape]
        odd = next((v for v in states if not fits(v.shape or (), wanted)), next(iter(states), None))
        given, kind = _value_side(case, state, odd), "recurrent-states"
        given.data = None
        sentence = f"{{layer}} takes states of {wanted}, but is given {', '.join(str(v.shape) for v in states)}."
    elif not argument:
        given.roots = [*_model_roots(case), *_input_roots(case)]
    others = [ref for ref in (parts(applied) if applied else []) if ref != argument and _shape_at(case, ref)]
    if kind == "shapes-differ" and others:
        given.roots = [argument, *others, *given.roots[1:]]
        sentence = (
            "{layer} cannot take {has} together with "
            + " and ".join(
                f"{ref.label.replace('{', '(').replace('}', ')')}, which is {_shape_at(case, ref)}" for ref in others
            )
            + "."
        )
    sentence = say(sentence, layer=describe(layer), has=batched(has) if len(has) > 1 else has)
    needs = Side(case, f"{describe(layer)} takes", wanted, own_steps=own)
    consumer: Consumer = "reshape" if kind == "reshape-layer-size" else "layer"
    return Mismatch(consumer, kind, sentence, given, needs, made or applied, _told(case) * (kind == "shapes-differ"))


def _operands_at(case: Case, site: Ref | None) -> list[tuple[Ref | None, Value]]:
    known = [
        (ref, value) for ref in (parts(site) if site else []) if (value := case.value(ref)) and value.shape is not None
    ]
    of_operation = [(operand.ref, operand.value) for operand in operands_of(case) if operand.value.shape is not None]
    return [*known] if known and not (len(of_operation) > len(known) and case.op and case.op.direct) else of_operation


def _of_operation(case: Case) -> Mismatch | None:
    site = operation_site(case) or next(
        iter(case.candidates(ast.BinOp, ast.Call, ast.Subscript, ast.Compare)[-1:]), None
    )
    given = _operands_at(case, site)
    if not given and site and not case.evidence.in_framework:
        given = [(site.arg(0), Value("array", shape)) for shape in shapes_in(gist(case.message))[:1]]
    if not site or not given or (case.run and site == case.run_call):
        return None
    first = given[0][1].shape or ()
    joins = op_name(case) in ("concat", "pack")
    second = next(
        (pair for pair in given[1:] if not (fits if joins else broadcasts)(first, pair[1].shape or ())),
        given[1:2] and given[1],
    )
    a = _value_side(case, *given[0], "" if given[0][0] else "one operand")
    a.own_steps = [Step(site, a.shape)]
    name = site.last_identifier or "this operation"
    if not second:
        sentence = say("{name} cannot take {a}, which is {a_shape}.", name=name, a=a, a_shape=a.shape)
        said = [shape for shape in dict.fromkeys(shapes_in(gist(case.message))) if not fits(shape, first)]
        wanted = Side(case, f"{name} takes", said[0] if len(said) == 1 and len(said[0]) == len(first) else None)
        sentence += say(" It needs {shape}.", shape=wanted.shape) * bool(wanted.shape)
        return Mismatch("operation", "shapes-differ", sentence, a, wanted, site, () if wanted.shape else _told(case))
    b = _value_side(case, *second, "" if second[0] else "the other")
    elementwise = not broadcasts(first, b.shape or ()) and case.match_message(
        "Incompatible shapes|must be equal|broadcastable|annot broadcast"
    )
    kind = _KINDS_OF_OPERATIONS.get(
        site.last_identifier if site.last_identifier == "conv2d" else op_name(case),
        "shapes-do-not-broadcast" if elementwise else "shapes-differ",
    )
    sentence = say(
        "{a} is {a_shape} and {b} is {b_shape}, which do not fit in {name}.",
        a=a,
        b=b,
        a_shape=a.shape,
        b_shape=b.shape,
        name=name,
    )
    if elementwise and given[0][1].is_a("KerasTensor"):
        return Mismatch("merge", "merged-shapes-differ", sentence, a, b, site)
    return Mismatch("operation", kind, sentence, a, b, site, _told(case) if kind == "shapes-differ" else ())


_READERS: tuple[Callable[[Case], Mismatch | None], ...] = (
    *(_of_samples, _of_loss, _of_model, _of_weight, _of_reshape, _of_layer, _of_operation),
)


def mismatch_of(case: Case) -> Mismatch | None:
    return case.history.remembered(_read, case, case)


def _read(case: Case) -> Mismatch | None:
    if is_about_shapes(case):
        return next(filter(None, (read(case) for read in _READERS)), None)
    return _of_weight(case) if case.match_message(r"int\(\) argument.*NoneType") else None  # Keras 2.10's words
