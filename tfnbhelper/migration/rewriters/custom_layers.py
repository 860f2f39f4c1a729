"""Layers, initializers and schedules that the user wrote."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from itertools import dropwhile

from tfnbhelper._walks import first_of
from tfnbhelper.library.calls import calls_in, first_argument, is_call
from tfnbhelper.migration.arguments import REFUSED, Arguments
from tfnbhelper.migration.change import Change, renamed, rewrites
from tfnbhelper.migration.program import Program
from tfnbhelper.migration.rewriters.sessions import has_eager_off
from tfnbhelper.model.message import say
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS, parameters
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import callee, parameters_for, resolve, returned
from tfnbhelper.source.refs import Ref

_FLAG = re.compile(r"(is_)?train(ing)?")
_TAKE_ONE_TENSOR = ("Dropout", "SpatialDropout*", "BatchNormalization", "GaussianNoise", "Sequential", "Model")


@rewrites(
    ".add_weight",
    ".add_variable",
    kind="add-weight-arguments",
    title=say("Pass the name by keyword"),
    old='`add_weight("kernel", shape)`, `add_variable`',
    new='`add_weight(name="kernel", shape=shape)`',
    symptom=(
        r"add_(weight|variable)\(\) (got multiple|missing)"
        r"|Cannot convert '.*' to a shape|`name` must be passed as a keyword"
    ),
)
def weight_name_first(program: Program, call: Ref) -> Change | None:
    if not call.args or not program.is_in_layer(call):
        return None
    first = resolve(call.args[0])
    if not any(isinstance(ref.literal, str) for ref in first.walk(ast.Constant)) or first.items or first.child("slice"):
        return None
    changes = Arguments(call, ("name", "shape", "dtype", "initializer", "regularizer", "trainable")).edits()
    if call.word == "add_variable":
        changes += edits.rename(call, "add_weight")
    summary = say(
        "In Keras 3 the first argument of add_weight is the shape, but {name} is the weight's name.", name=call.args[0]
    )
    return Change(call, summary, changes)


@rewrites(
    ast.FunctionDef,
    kind="removed-method",
    old="`def get_output_shape_for`",
    new="`def compute_output_shape`",
    needs_keras_3=False,
)
def output_shape_method(program: Program, method: Ref) -> Change | None:
    old, new, owner = "get_output_shape_for", "compute_output_shape", method.parent
    if method.defined_name != old or not program.is_in_layer(method) or new in owner.methods:
        return None
    start = method.start + method.text.index(old)
    changes = edits.rename(calls_in(owner, old), new)
    return Change(method, renamed(old, new), edits.between(method, start, start + len(old), new) + changes)


def _names_of_call(program: Program, func: Ref) -> Sequence[str]:
    """The parameters of the layer that an expression stands for, if that is plain."""
    made = first_of(call for call in reversed(calls_behind(func)) if call.word[:1].isupper())
    if is_call(made, "SimpleRNNCell", "GRUCell", "LSTMCell"):
        return ("inputs", "states", "training")
    if is_call(made, *_TAKE_ONE_TENSOR):
        return ("inputs", "training")
    own = callee(made) if made else None
    method = own.methods.get("call") if own and program.library_base(own) else None
    return parameters_for(method) if method and not method.signature.vararg else ()


@rewrites(
    ast.Call,
    kind="training-argument",
    title=say("Pass them by keyword"),
    old="`layer(x, True, height)`",
    new="`layer(x, training=True, height=height)`",
    symptom="Only input tensors may be passed as positional arguments",
)
def positional_settings(program: Program, call: Ref) -> Change | None:
    if len(call.args) < 2 or call.placed != call.args or program.qualified(call) or callee(call):
        return None
    if call.receiver and not call.is_on_self and program.kind(call.func) not in ("layer", "model"):
        return None  # a method
    names = _names_of_call(program, call.func)
    if len(names) < len(call.args) or not (changes := Arguments(call, names, 2 if names[1] == "states" else 1).edits()):
        return None
    settings = list(zip(names, call.args, strict=False))[1:]
    is_plain = any(isinstance(ref.node, ast.Constant) or _FLAG.fullmatch(name) for name, ref in settings)
    summary = say("In Keras 3 a layer takes only tensors by position; anything else must be passed by keyword.")
    return Change(call, summary, changes, effect="fails" if is_plain else "minor")


def _required(function: Ref) -> list[Ref]:
    """Its positional parameters that have no default."""
    signature = function.signature
    return list(map(function.at, signature.args[: len(signature.args) - len(signature.defaults)]))


@rewrites(
    ast.FunctionDef,
    kind="training-argument",
    title=say("Give training a default"),
    old="`def call(self, x, training)`",
    new="`def call(self, x, training=None)`",
    symptom=r"missing (a|\d) required (positional )?arguments?: 'training'",
    fails_there=False,
)
def required_training(program: Program, method: Ref) -> Change | None:
    from_training = list(dropwhile(lambda ref: vars(ref.node)["arg"] != "training", _required(method)))
    if method.defined_name != "call" or not from_training or not program.is_in_layer(method):
        return None
    applied = [call for call in program.applications(method.parent) if not program.is_in_layer(call)]
    is_left_out = any("training" not in call.bound(parameters_for(method)) for call in applied)
    summary = say("call() requires training, but Keras 3 leaves it out unless it has a value to pass.")
    changes = edits.wrap(from_training, "", "=None")
    return Change(from_training[0], summary, changes, effect="fails" if is_left_out else "minor")


@rewrites(
    ast.keyword,
    kind="removed-argument",
    title=say("Let it take dtype"),
    old="an initializer `lambda shape: …`",
    new="`lambda shape, dtype=None: …`",
    symptom="got an unexpected keyword argument 'dtype'",
    needs_keras_3=False,
    fails_there=False,
)
def initializer_without_dtype(program: Program, keyword: Ref) -> Change | None:
    if not keyword.value or not re.search(r"^init|initializer$", vars(keyword.node)["arg"] or ""):
        return None
    function = resolve(keyword.value)
    is_for_keras = program.kind(keyword.parent) == "layer" or is_call(keyword.parent, ".add_weight")
    if not is_for_keras or not isinstance(function.node, FUNCTIONS) or function.node.args.kwarg:
        return None
    names = [parameter.arg for parameter in parameters(function.node)]
    if "dtype" in names or names[:1] != ["shape"]:
        return None
    changes = edits.wrap(_required(function)[1:], "", "=None") + edits.add_parameters(function, "dtype")
    return Change(
        function, say("Keras now calls an initializer with dtype too, which this one does not take."), changes
    )


@rewrites(
    "LearningRateScheduler",
    kind="schedule-returns-tensor",
    title=say("Return a float"),
    old="a schedule that returns a tensor",
    new="`float(…)` around it",
    symptom=r"The output of the `schedule` function should be a float\. Got: (tf\.Tensor|[\d.]+)",
    fails_there=False,
)
def schedule_result(program: Program, call: Ref) -> Change | None:
    results = [ref for ref in returned(resolve(first_argument(call) or call)) if not is_call(ref, "float")]
    if not (computed := [ref for ref in results if calls_behind(ref, "tensorflow.*", "keras.*", "numpy.float32")]):
        return None
    summary = say("What the schedule returns is not a Python float, which Keras 3 needs.")
    return Change(computed[0], summary, edits.wrap(computed, "float(", ")"))


@rewrites(
    ast.Assign,
    kind="removed-method",
    title=say("Make them variables of Keras"),
    old="`self.trainable_weights = [self.W]`",
    new="`self.W = keras.Variable(…)`",
    symptom="property 'trainable_weights' of .* has no setter|can't set attribute",
)
def listed_weights(program: Program, statement: Ref) -> Change | None:
    if statement.targets[0].text != "self.trainable_weights" or not program.is_in_layer(statement):
        return None
    names = {item.text for item in (statement.value or statement).items}
    made = [ref.value for ref in statement.outwards(ast.ClassDef)[0].walk(ast.Assign) if ref.targets[0].text in names]
    values = [value for value in made if value and not is_call(value, ".add_weight")]
    changes = edits.wrap(values, "keras.Variable(keras.ops.convert_to_numpy(", "))")
    for value in values:
        if value.text.startswith("self.") and "name" in value.keywords:
            changes += edits.remove_item(value.keywords["name"])
    summary = say("A layer no longer lists its trainable_weights; it tracks the variables of Keras that it holds.")
    return Change(
        statement, summary, changes + edits.remove_statement(statement) if 0 < len(made) == len(names) else []
    )


@rewrites(
    ".add_loss",
    ".get_initial_state",
    kind="removed-argument",
    old="`self.add_loss(loss, inputs=x)`, `rnn.get_initial_state(x)`",
    new="`self.add_loss(loss)`, `get_initial_state(tf.shape(x)[0])`",
    symptom=REFUSED + "|Shapes of all inputs must match|slice index",
)
def arguments_of_layer_methods(program: Program, call: Ref) -> Change | None:
    if call.word == "add_loss":
        return Arguments(call, ("loss", "inputs"), 1).drop("inputs").refusal() if program.is_in_layer(call) else None
    if "batch_size" in call.keywords and not has_eager_off(program):
        return Arguments(call).drop("inputs", "dtype").refusal()
    given = call.args[0] if len(call.args) == 1 else call
    if not given.name or re.search("(?i)batch|size", given.text) or program.kind(call.owner) != "layer":
        return None
    changes = edits.wrap(given, f"{program.alias('tf', call)}.shape(", ")[0]")
    return Change(
        given, say("get_initial_state takes the batch size now, and not the inputs."), changes, effect="minor"
    )
