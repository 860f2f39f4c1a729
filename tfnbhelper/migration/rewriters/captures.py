"""Losses that are made of symbolic tensors, as in the classic VAE."""

from __future__ import annotations

import ast

from tfnbhelper.migration.change import Change, enumerated, rewrites
from tfnbhelper.migration.program import Program
from tfnbhelper.migration.symbolic import is_captured, is_symbolic
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS
from tfnbhelper.source.origins import callee, definition, resolve
from tfnbhelper.source.refs import Ref

_ONE_MORE_LAYER = "{model} ends in one more layer, and is a new model with the same weights."
_MEETS_A_SYMBOL = r"KerasTensor|'(str|tuple)' object has no attribute"


@rewrites(
    ast.Call,
    kind="removed-method",
    title="Add the loss in a layer",
    old="`model.add_loss(tensor)`, `model.add_metric(tensor)`",
    new="a last layer that adds it",
    symptom=r"add_loss|add_metric|^$|NotImplementedError",
)
def symbolic_loss(program: Program, call: Ref) -> Change | None:
    model, word = call.receiver, call.last_identifier
    if word not in ("add_loss", "add_metric") or not model or not call.args or not is_symbolic(program, call.args[0]):
        return None
    summary = f"In Keras 3, {word} no longer takes a symbolic tensor on a finished model."
    if not call.is_dropped or model.name == "self":
        return Change(call, summary)
    name = call.arg(None, "name") if word == "add_metric" else None
    changes = edits.replace(call.func, f"{model.text} = keras2_add_loss") + edits.wrap(
        call.args[0], f"{model.text}, ", ""
    )
    if word == "add_metric":
        changes = edits.replace(
            call,
            (
                f"{model.text} = keras2_add_loss({model.text}, {call.args[0].text}, "
                f"metric={name.text if name else repr('metric')})"
            ),
        )
    return Change(call, summary, changes, _ONE_MORE_LAYER.format(model=model.text))


def _captured_in(program: Program, function: Ref) -> list[Ref]:
    found = [ref for ref in function.walk(ast.Name, ast.Attribute) if is_captured(program, ref)]
    return [ref for ref in found if ref.parent.last_identifier != "keras2_value_of" and ref.parent.receiver != ref]


def _outside(ref: Ref) -> str:
    """How the code that compiles the model calls a captured tensor."""
    found = definition(ref)
    is_passed = found and isinstance(found.target.node, ast.arg) and found.value and any(call for _, call in ref.via)
    return found.value.text if found and found.value and is_passed else ref.text


def _through_partial(program: Program, made: Ref) -> tuple[list[Edit], list[str]]:
    symbols = {name: ref for name, ref in made.keywords.items() if is_symbolic(program, ref)}
    if made.last_identifier != "partial" or len(made.args) != 1 or not symbols:
        return [], []
    given = [
        f"{name}=keras2_value_of({ref.text})" if name in symbols else f"{name}={ref.text}"
        for name, ref in made.keywords.items()
    ]
    code = f"lambda y_true, y_pred: {made.args[0].text}(y_true, y_pred, {', '.join(given)})"
    return edits.replace(made, code), [ref.text for ref in symbols.values()]


@rewrites(
    ast.Call,
    kind="keras-tensor-in-tf-function",
    title="Give the loss the values of this step",
    old="a loss function that uses the model's inner tensors",
    new="a last layer that hands their values to it",
    symptom=_MEETS_A_SYMBOL,
    fails_there=False,
)
def loss_with_symbols(program: Program, call: Ref) -> Change | None:
    if call.last_identifier != "compile" or not call.receiver:
        return None
    given = [ref for ref in (call.arg(1, "loss"), call.arg(None, "metrics")) if ref]
    listed = [
        resolve(item)
        for ref in given
        for made in [resolve(ref)]
        for item in made.items or made.children("values") or [made]
    ]
    captured = [ref for made in listed if isinstance(made.node, FUNCTIONS) for ref in _captured_in(program, made)]
    changes = edits.wrap_all(captured, "keras2_value_of(", ")")
    tensors = [_outside(ref) for ref in captured]
    for more, names in (_through_partial(program, made) for made in listed):
        changes, tensors = changes + more, tensors + names
    if not tensors:
        return None
    model, tensors = call.receiver.text, list(dict.fromkeys(tensors))
    changes += edits.insert_before(call, f"{model} = keras2_exposing({model}, [{', '.join(tensors)}])")
    summary = f"The loss uses the symbolic {enumerated(tensors)}, which Keras 3 no longer fills in while it trains."
    return Change(captured[0] if captured else call, summary, changes, _ONE_MORE_LAYER.format(model=model))


def _with_parameters(method: Ref, names: list[str]) -> list[Edit]:
    assert isinstance(method.node, FUNCTIONS)
    signature = method.node.args
    head = [*signature.posonlyargs, *signature.args, *signature.defaults]
    last = max(map(method.at, head), key=lambda ref: ref.span)
    return edits.wrap(last, "", "".join(f", {name}=None" for name in names))


@rewrites(
    ast.ClassDef,
    kind="keras-tensor-in-tf-function",
    title="Pass those tensors to the layer",
    old="a layer whose `call` uses the model's inner tensors",
    new="they become its arguments",
    symptom=_MEETS_A_SYMBOL,
    fails_there=False,
)
def layer_with_symbols(program: Program, owner: Ref) -> Change | None:
    methods = (
        [ref for ref in owner.children("body") if isinstance(ref.node, FUNCTIONS)]
        if program.library_base(owner)
        else []
    )
    uses = {method.defined_name: [ref for ref in _captured_in(program, method) if ref.name] for method in methods}
    names = list(dict.fromkeys(ref.text for refs in uses.values() for ref in refs))
    if not names or "call" not in uses:
        return None
    needing = {"call", *(name for name, refs in uses.items() if refs)}
    inner = [call for call in owner.calls(*needing) if call.is_on_self]
    made = (
        (call, callee(resolve(func)))
        for call in program.of_type(ast.Call)
        if (func := call.child("func")) and resolve(func).is_call
    )
    applied = [call for call, cls in made if cls == owner]
    changes = [e for m in methods if m.defined_name in needing for e in _with_parameters(m, names)]
    changes += [
        e for call in (*inner, *applied) for e in edits.add_argument(call, ", ".join(f"{n}={n}" for n in names))
    ]
    first = next(ref for refs in uses.values() for ref in refs)
    summary = (
        f"{vars(owner.node)['name']} takes the symbolic {enumerated(names)} "
        f"from outside, but a layer now gets only its arguments."
    )
    return Change(first, summary, changes if applied else [])
