"""A model that was given data of another shape than its input: what it has, and what it wants."""

from __future__ import annotations

from dataclasses import dataclass

from tfnbhelper.evidence.holdings import Held
from tfnbhelper.evidence.messages import shapes_in
from tfnbhelper.evidence.models import Model
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import Shape, TensorInfo
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import batched, compare, fits
from tfnbhelper.proposals.finding import tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, run_data
from tfnbhelper.provenance.layers import applying_call, building_calls, input_declaration, is_trained
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_SHAPE_TROUBLE = r"(?i)shape|dimension|ndim|rank|size-incompatible|input depth|channels"
_SAID = (
    r"[Ee]xpected shape[= ](\(.*?\)), (?:found shape=|but input has incompatible shape )(\(.*?\))",
    r"to have shape (\(.*?\)) but got array with shape (\(.*?\))",
)


@dataclass(frozen=True)
class InputMismatch:
    data: Data
    has: Shape
    wants: Shape
    model: Model | None
    model_ref: Ref | None
    index: int = 0  # which of the model's inputs

    @property
    def model_name(self) -> str:
        return self.model_ref.label if self.model_ref else "the model"

    def say(self, sentence: str, **fields: object) -> str:
        """A sentence that may use the fields data, has, model and wants."""
        known = {"data": self.data.label, "has": self.has, "model": self.model_name, "wants": self.wants}
        return say(sentence, **known | fields)

    def tensors(self, remark: str = "", gaps: tuple[int, ...] | None = None) -> list[TensorInfo | None]:
        known = self.data.value and self.data.shape == self.has
        has = tensor(self.data.label, self.data.value if known else self.has)
        return compare(has, tensor(f"input of {self.model_name}", self.wants), remark, gaps)

    def declaration(self, case: Case) -> Ref | None:
        calls = calls_behind(self.model_ref) if self.model_ref else building_calls(case)
        return input_declaration(case, calls, self.index)

    def may_change_model(self, case: Case) -> bool:
        """A model that has learned from other data has the right input."""
        return not is_trained(case, self.model) and not (case.run and case.run.validating)


def is_given_a_scalar(case: Case) -> bool:
    """Keras then fails in counting the samples, with no word of shapes."""
    return bool(case.run and case.run.x and case.run.x.shape == () and not case.run.stepped)


def input_mismatch(case: Case) -> InputMismatch | None:
    if not (case.match_message(_SHAPE_TROUBLE) or is_given_a_scalar(case)) or case.loss:
        return None
    return _from_objects(case) or _from_message(case)


def _first_misfit(data: Data, model: Model, ref: Ref | None) -> InputMismatch | None:
    given = data.value.leaves if data.value else []
    if data.value and data.value.kind == "list" and not given and (shape := _nested_shape(data.value)):
        given = [Value("list", shape)]
    keys = data.value.keys if data.value else []
    if keys and set(keys) == set(model.input_names):
        given = [given[keys.index(name)] for name in model.input_names] if len(keys) == len(given) else []
    declared = [wanted.shape for wanted in model.inputs] or _built_for(model, given)
    if len(given) != len(declared):
        return None
    for index, (value, wants) in enumerate(zip(given, declared, strict=True)):
        has, wants = value.shape, wants and (batched(wants) if not _is_stateful(model) else wants)
        if has is None or wants is None or _accepted(has, wants):
            continue
        if len(given) > 1:
            items = resolve(data.ref).items if data.ref and not data.is_dataset else []
            data = Data(items[index] if len(items) == len(given) else None, value, value)
        elif not data.is_dataset:
            data = Data(data.ref, data.whole, value)
        return InputMismatch(data, has, wants, model, ref, index)
    return None


def _is_stateful(model: Model) -> bool:
    return any(layer.core.setting("stateful") for layer in model.layers)


def _built_for(model: Model, given: list[Value]) -> list[Shape | None]:
    """A subclassed model declares no input. It may take other lengths than it first got, but no other rank or width."""
    first = Held("", "", model.live).first_input if len(given) == 1 else None
    has = given[0].shape if first else None
    differs = isinstance(first, tuple) and has and (len(has) != len(first) or has[-1] not in (None, first[-1]))
    return [first] if differs and isinstance(first, tuple) else []


def _accepted(has: Shape, wants: Shape) -> bool:
    """Keras lets a flat column of samples through."""
    return fits(has, (None, *wants[1:])) or (len(has) == 1 and wants[1:] == (1,))


def _nested_shape(value: Value) -> Shape | None:
    shape: list[int | None] = []
    while value.kind == "list" and value.items:
        shape.append(value.length)
        value = value.items[0]
    return tuple(shape) if value.kind == "number" else None


def _from_objects(case: Case) -> InputMismatch | None:
    data = run_data(case, "x") if case.run else None
    if case.run and data and (case.run.stepped or is_given_a_scalar(case)):
        ref = case.run_call.receiver if case.run_call else None
        if found := _first_misfit(data, case.run.model, ref):
            return found
    for call in case.evidence.layer_calls:
        if isinstance(call.layer, Model) and not (case.run and call.layer == case.run.model and not call.layer.custom):
            site = applying_call(case, call.layer, case.at(call.caller))
            argument = site.arg(0, "inputs") if site else None
            data = Data(argument, call.given, call.given)
            if found := _first_misfit(data, call.layer, site.child("func") if site else None):
                return found
    return None


def _from_message(case: Case) -> InputMismatch | None:
    if case.match_message(r"Error when checking (model )?target|^State \d"):
        return None
    said = next(filter(None, map(case.match_message, _SAID)), None)
    shapes = shapes_in(" ".join(said.groups())) if said and not case.evidence.layer_calls else []
    if len(shapes) != 2:
        return None
    wants, has = shapes
    data = run_data(case, "x") or Data(None, None, None)
    call = data.ref.parent if data.ref else None
    if case.call("fit", "evaluate") and said and "got array" not in said.group() and len(has) > 1:
        has = (None, *has[1:])  # the message has the size of a batch, and not of the data
    return InputMismatch(data, has, wants, None, call.receiver if call else None)
