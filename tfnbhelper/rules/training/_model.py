"""What the rules for trainings share about the model: its settings, and the edits to its activations and its loss."""

from __future__ import annotations

from tfnbhelper.evidence.models import Layer
from tfnbhelper.evidence.tasks import is_one_hot
from tfnbhelper.library.calls import argument, calls_among, is_call, short_name
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import Message, say
from tfnbhelper.model.moves import Action, Move
from tfnbhelper.proposals.layer_edits import remove_layer
from tfnbhelper.proposals.loss_edits import sibling, swap
from tfnbhelper.provenance.heads import ACTIVATION_FUNCTIONS, WEIGHTED, Activation, activation_of, loss_of
from tfnbhelper.provenance.loss_names import loss_names
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, Level, fix
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

LAST_ACTIVATIONS = {"regression": "linear", "binary": "sigmoid", "categorical": "softmax", "sparse": "softmax"}


def suspicion(summary: Message, origin: Ref | None, *fixes: FixPlan | None, level: Level = Level.MISTAKE) -> Finding:
    return Finding(summary, origin, fixes=fixes, is_suspicion=True, level=level)


def fix_in_steps(title: Message, steps: dict[Action, list[Edit]], consequence: Message | None = None) -> FixPlan | None:
    """A fix of several moves. The first is its point, so there is none without it."""
    moves = tuple(Move(action, tuple(changes)) for action, changes in steps.items() if changes)
    plan = FixPlan(title, tuple(edit for move in moves for edit in move.edits), consequence, moves=moves)
    return plan if next(iter(steps.values())) else None


def written_name(ref: Ref) -> str:
    """Of an optimizer, a metric or an initializer, which may be given as a string."""
    return str(resolve(ref).literal or short_name(resolve(ref)))


def number_at(training: Training, ref: Ref | None) -> tuple[Ref, float] | None:
    """The place at which a person would change a number, and its value."""
    value = training.facts(ref)
    if not ref or value.number is None:
        return None
    home = resolve(ref)
    return ref if home.literal is None else home, value.number


def pretrained_bases(training: Training) -> list[Ref]:
    bases = {call: argument(call, "weights") for call in calls_among(training.making, "applications.*")}
    return [base for base, weights in bases.items() if not weights or resolve(weights).text != "None"]


def first_embedding(training: Training) -> Ref | None:
    """The call that makes the Embedding which gets the model's one input. A subclass does not tell which."""
    if training.model and len(training.model.inputs) == 1 and training.layers and training.layers[0].is_a("Embedding"):
        return training.maker_of(training.layers[0])
    return None


def hidden_layers(training: Training) -> list[Layer]:
    """All before the last one with weights."""
    weighted = [index for index, layer in enumerate(training.layers) if layer.is_a(*WEIGHTED)]
    return training.layers[: max(weighted, default=0)]


def fitting_family(training: Training) -> str | None:
    """That of the losses and metrics which are made for the targets."""
    if not training.task or not training.width:
        return None
    if training.task == "numbers":
        return "regression"
    if training.task == "labels" or training.width == 1:
        return "binary"
    return "categorical" if is_one_hot(training.y) else "sparse"


def set_activation(activation: Activation, name: str) -> list[Edit]:
    call, given = activation.call, activation.argument
    if not call or activation.name == name:
        return []
    if is_call(call, *ACTIVATION_FUNCTIONS):
        return edits.replace(call, call.args[0].text) if name == "linear" else edits.rename(call, name)
    is_own_layer = is_call(call, "Activation", "Softmax", "ReLU")
    if name == "linear" and is_own_layer:
        return remove_layer(call)
    if not given:
        return [] if is_own_layer else edits.add_argument(call, f'activation="{name}"')
    if name == "linear":
        return edits.remove_item(given)
    return edits.set_string(given, name) if given.literal else edits.replace(given, f'"{name}"')


def set_loss(training: Training, family: str) -> list[Edit]:
    """The loss of another family, with the metrics that go with it."""
    loss = loss_of(training)
    if not loss or training.family == family:
        return []
    if family != "regression":
        named = [loss.place, *loss_names(argument(training.compile_call, "metrics"))]
        return swap(training, named, training.family, family) if sibling(training.loss_name, family) else []
    if loss.place.literal:
        return edits.set_string(loss.place, "mse")
    if is_call(loss.place.parent, "*Crossentropy"):
        return edits.replace(loss.place.parent, f"{training.keras}.losses.MeanSquaredError()")
    return []


def end_in(
    training: Training, last: Activation, name: str, family: str = "", consequence: Message | None = None
) -> FixPlan | None:
    """Puts another activation in the place of `last`, and with it perhaps a loss of another family."""
    title = say("End the model in {name}", name=name)
    if name == "linear":
        title = say("Leave out the {name}", name=last.name)
    steps = {
        Action.SET_ARGUMENT: set_activation(last, name),
        Action.CHANGE_LOSS: set_loss(training, family or training.family),
    }
    return fix_in_steps(title, steps, consequence)


def with_relu(training: Training, summary: Message, layers: list[Layer], level: Level) -> Finding:
    activations = [activation_of(training, layer) for layer in layers]
    changes = dict.fromkeys(edit for activation in activations for edit in set_activation(activation, "relu"))
    mended = fix(say("Use relu in the hidden layers"), changes, does=Action.SET_ARGUMENT)
    return suspicion(summary, activations[0].place, mended, level=level)
