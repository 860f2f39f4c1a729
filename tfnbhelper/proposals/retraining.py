"""The edits with which a training is done again: to its data, to the end of its model and to its loss."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.proposals.changes import Change, template
from tfnbhelper.proposals.layer_edits import remove_layer
from tfnbhelper.proposals.losses import loss_names, sibling, swap
from tfnbhelper.provenance.data import Data, Role, loader_part, part_of, selections, twins
from tfnbhelper.provenance.heads import Activation, Loss
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.source import edits
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import definition
from tfnbhelper.source.reach import reach
from tfnbhelper.source.refs import Ref, ref_of

_HOLD_WEIGHTS = ("model", "layer", "variable", "symbolic", "optimizer")
_LOADS = {"load_model", "load_weights"}


def made_anew(training: Training) -> tuple[str, ...]:
    """The names whose weights the training spoiled. Parts that were trained or loaded before it are left alone."""
    history, flow = training.history, Dataflow(training.history)
    loading = [s for s in training.sources if reach(history, s).words & _LOADS]
    learned = {n for s in (*training.earlier_trainings, *loading) for n in s.effects.reads | s.effects.binds}
    used = flow.reads(training.statement, late=True)
    names = used | {name for s in training.sources for name in s.effects.binds if name not in learned}
    return tuple(
        name
        for name in sorted(names - training.statement.effects.binds)
        if training.variables.get(name, Value("")).kind in _HOLD_WEIGHTS
        and (name in used or training.variables[name].attribute("trainable").live is not False)
        and history.binder(name, training.statement.order)
    )


def global_name(training: Training, ref: Ref) -> str | None:
    """The notebook's variable, made before the training, that an expression is."""
    found = definition(ref) if ref.name else None
    if not found or found.target.function or found.target.unit.file:
        return None
    return ref.name if found.target.top.order < training.statement.order else None


def whole_array(training: Training, split: Split, role: Role) -> Ref | None:
    """The nearest global array that a split's rows are taken from."""
    arrays = (ref for ref in selections(split.ref(role), role) if training.kind(ref) in ("array", "table"))
    return next((ref for ref in arrays if global_name(training, ref)), None)


def before_training(training: Training, code: str) -> list[Edit]:
    return edits.insert_before(ref_of(training.history, training.statement), code)


def change_splits(
    training: Training, role: Role, change: Change, first: str = "", only: Iterable[Split] | None = None
) -> list[Edit]:
    """Changes the inputs or targets of every split. Variables are bound again, so later cells follow suit."""
    rebound: dict[str, str] = {}
    places: dict[Ref, str] = {}
    for split in training.splits if only is None else only:
        ref = split.ref(role)
        if not ref:
            continue
        whole = training.value(ref)
        data = Data(ref, whole, part_of(whole, role), role)
        if whole and whole.kind == "other":
            if not (part := loader_part(data)):
                return []
            places[part] = template(training, change, None)
        elif only is None and (name := global_name(training, ref)):
            others = twins(training, data, name)
            earlier = [n for n in others if training.history.binder(n, training.statement.order)]
            rebound |= dict.fromkeys([name, *earlier], template(training, change, whole, role))
        else:
            places[ref] = template(training, change, whole, role)
    lines = [first] * bool(first) + [f"{name} = {code.replace('{}', name)}" for name, code in rebound.items()]
    changes = before_training(training, "\n".join(lines)) if lines else []
    for ref, code in places.items():
        follows = any(r.name in rebound and r.runs_at >= training.statement.order for r in lineage(ref))
        filled = edits.fill(ref, code) if code.count("{}") == 1 else edits.replace(ref, code.replace("{}", ref.text))
        changes += [] if follows else filled
    return changes if rebound or places else []


def set_activation(activation: Activation, name: str) -> list[Edit]:
    call = activation.call
    if not call or activation.name == name:
        return []
    if not call.last_identifier[0].isupper():
        return edits.replace(call, call.args[0].text) if name == "linear" else edits.rename(call, name)
    has_weights = call.last_identifier not in ("Activation", "Softmax", "ReLU")
    if name == "linear" and (
        removed := edits.remove_item(activation.argument) if has_weights and activation.argument else remove_layer(call)
    ):
        return removed
    if not activation.argument:
        return edits.add_argument(call, f'activation="{name}"') if has_weights else []
    is_text = isinstance(activation.argument.literal, str)
    return edits.set_string(activation.argument, name) if is_text else edits.replace(activation.argument, f'"{name}"')


def set_loss(training: Training, loss: Loss, family: str) -> list[Edit]:
    """The loss of another family, with the metrics that go with it."""
    if loss.family == family:
        return []
    if family != "regression":
        named = [loss.place, *loss_names(training.compile_call and training.compile_call.arg(None, "metrics"))]
        return swap(training, named, loss.family, family) if sibling(loss.name, family) else []
    if isinstance(loss.place.node, ast.Constant):
        return edits.set_string(loss.place, "mse")
    is_made = loss.call and loss.call.child("func") == loss.place and loss.place.last_identifier[0].isupper()
    return edits.replace(loss.call, f"{training.keras}.losses.MeanSquaredError()") if loss.call and is_made else []
