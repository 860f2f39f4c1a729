"""Layers, initializers and schedules that the user wrote."""

from __future__ import annotations

import ast
import re

from tfnbhelper.migration.arguments import REFUSED, Arguments, refusal
from tfnbhelper.migration.change import Change, rewrites
from tfnbhelper.migration.program import Program
from tfnbhelper.migration.rewriters.sessions import has_eager_off
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS, parameters
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import callee, resolve, returned
from tfnbhelper.source.refs import Ref

_FLAG = re.compile(r"(is_)?train(ing)?")
_TAKE_ONE_TENSOR = (
    "Dropout",
    "BatchNormalization",
    "SpatialDropout1D",
    "SpatialDropout2D",
    "GaussianNoise",
    "Sequential",
    "Model",
)


def _in_layer(program: Program, ref: Ref) -> bool:
    owner = ref.enclosing(ast.ClassDef)
    return bool(owner and program.library_base(owner))


@rewrites(
    ast.Call,
    kind="add-weight-arguments",
    title="Pass the name by keyword",
    old='`add_weight("kernel", shape)`, `add_variable`',
    new='`add_weight(name="kernel", shape=shape)`',
    symptom=(
        r"add_(weight|variable)\(\) (got multiple|missing)"
        r"|Cannot convert '.*' to a shape|`name` must be passed as a keyword"
    ),
)
def weight_name_first(program: Program, call: Ref) -> Change | None:
    if call.last_identifier not in ("add_weight", "add_variable") or not call.args or not _in_layer(program, call):
        return None
    first = resolve(call.args[0])
    if not any(isinstance(ref.literal, str) for ref in first.walk(ast.Constant)) or first.items or first.child("slice"):
        return None
    arguments = Arguments(call, ("name", "shape", "dtype", "initializer", "regularizer", "trainable"), 0)
    summary = (
        f"In Keras 3 the first argument of add_weight is the shape, but {call.args[0].label} is the weight's name."
    )
    return Change(
        call, summary, arguments.edits() + edits.rename(call, "add_weight") * (call.last_identifier != "add_weight")
    )


@rewrites(
    ast.FunctionDef,
    kind="removed-method",
    title="Use today's API",
    old="`def get_output_shape_for`",
    new="`def compute_output_shape`",
    needs_keras_3=False,
)
def output_shape_method(program: Program, method: Ref) -> Change | None:
    old, new, owner = "get_output_shape_for", "compute_output_shape", method.parent
    if method.defined_name != old or not _in_layer(program, method) or f"def {new}" in owner.text:
        return None
    start = method.start + method.text.index(old)
    changes = [Edit(method.unit.key, start, start + len(old), new)]
    return Change(
        method, f"{old} is now {new}.", changes + [e for call in owner.calls(old) for e in edits.rename(call, new)]
    )


def _names_of_call(program: Program, func: Ref) -> list[str] | None:
    """The parameters of the layer that an expression stands for, if that is plain."""
    if func.name and not calls_behind(func):
        return None
    made = [call for call in calls_behind(func) if call.last_identifier[:1].isupper()][-1:]
    own = callee(made[0]) if made else None
    if made and not own:
        if made[0].last_identifier in ("SimpleRNNCell", "GRUCell", "LSTMCell"):
            return ["inputs", "states", "training"]
        return ["inputs", "training"] if made[0].last_identifier in _TAKE_ONE_TENSOR else None
    methods = own.children("body") if own and isinstance(own.node, ast.ClassDef) and program.library_base(own) else []
    method = next((ref.node for ref in methods if ref.defined_name == "call"), None)
    return [p.arg for p in method.args.args[1:]] if isinstance(method, FUNCTIONS) and not method.args.vararg else None


@rewrites(
    ast.Call,
    kind="training-argument",
    title="Pass them by keyword",
    old="`layer(x, True, height)`",
    new="`layer(x, training=True, height=height)`",
    symptom="Only input tensors may be passed as positional arguments",
)
def positional_settings(program: Program, call: Ref) -> Change | None:
    func = call.child("func")
    is_method = (
        func
        and func.receiver
        and not func.is_call
        and func.receiver.name != "self"
        and program.kind(func) not in ("layer", "model")
    )
    if len(call.args) < 2 or not func or is_method or program.qualified(call) or callee(call):
        return None
    names = _names_of_call(program, func)
    if not names or len(names) < len(call.args) or any(isinstance(ref.node, ast.Starred) for ref in call.args):
        return None
    plain = [
        i for i, ref in enumerate(call.args) if i and (isinstance(ref.node, ast.Constant) or _FLAG.fullmatch(names[i]))
    ]
    summary = "In Keras 3 a layer takes only tensors by position; anything else must be passed by keyword."
    changes = Arguments(call, names, 2 if names[1] == "states" else 1).edits()
    return Change(call, summary, changes, effect="fails" if plain else "minor") if changes else None


@rewrites(
    ast.FunctionDef,
    kind="training-argument",
    title="Give training a default",
    old="`def call(self, x, training)`",
    new="`def call(self, x, training=None)`",
    symptom=r"missing (a|\d) required (positional )?arguments?: 'training'",
    fails_there=False,
)
def required_training(program: Program, method: Ref) -> Change | None:
    assert isinstance(method.node, FUNCTIONS)
    signature = method.node.args
    required = signature.args[: len(signature.args) - len(signature.defaults)]
    first = next((index for index, parameter in enumerate(required) if parameter.arg == "training"), None)
    if method.defined_name != "call" or first is None or not _in_layer(program, method):
        return None
    changes = [edit for parameter in required[first:] for edit in edits.wrap(method.at(parameter), "", "=None")]
    summary = "call() requires training, but Keras 3 leaves it out unless it has a value to pass."
    funcs = ((call, call.child("func")) for call in program.of_type(ast.Call) if not _in_layer(program, call))
    applied = [
        call for call, func in funcs if func and resolve(func).is_call and callee(resolve(func)) == method.parent
    ]
    is_left_out = any(not call.arg(first - 1, "training") for call in applied)
    return Change(method.at(required[first]), summary, changes, effect="fails" if is_left_out else "minor")


@rewrites(
    ast.keyword,
    kind="removed-argument",
    title="Let it take dtype",
    old="an initializer `lambda shape: …`",
    new="`lambda shape, dtype=None: …`",
    symptom="got an unexpected keyword argument 'dtype'",
    needs_keras_3=False,
    fails_there=False,
)
def initializer_without_dtype(program: Program, keyword: Ref) -> Change | None:
    value = keyword.value if re.search(r"^init|initializer$", vars(keyword.node)["arg"] or "") else None
    function = (
        resolve(value)
        if value and program.kind(keyword.parent) == "layer" or value and keyword.parent.last_identifier == "add_weight"
        else None
    )
    if not function or not isinstance(function.node, FUNCTIONS) or function.node.args.kwarg:
        return None
    names = [parameter.arg for parameter in parameters(function.node)]
    if "dtype" in names or names[:1] != ["shape"]:
        return None
    signature = function.node.args
    last = max(map(function.at, [*signature.args, *signature.defaults]), key=lambda ref: ref.span)
    required = signature.args[1 : len(signature.args) - len(signature.defaults)]
    changes = [edit for parameter in required for edit in edits.wrap(function.at(parameter), "", "=None")]
    return Change(
        function,
        "Keras now calls an initializer with dtype too, which this one does not take.",
        changes + edits.wrap(last, "", ", dtype=None"),
    )


@rewrites(
    ast.Call,
    kind="schedule-returns-tensor",
    title="Return a float",
    old="a schedule that returns a tensor",
    new="`float(…)` around it",
    symptom=r"The output of the `schedule` function should be a float\. Got: (tf\.Tensor|[\d.]+)",
    fails_there=False,
)
def schedule_result(program: Program, call: Ref) -> Change | None:
    schedule = call.arg(0, "schedule") if call.last_identifier == "LearningRateScheduler" else None
    results = [ref for ref in returned(resolve(schedule)) if ref.last_identifier != "float"] if schedule else []
    computed = [
        ref
        for ref in results
        if any(program.canonical(c).startswith(("tensorflow.", "keras.", "numpy.float32")) for c in calls_behind(ref))
    ]
    if not computed:
        return None
    changes = edits.wrap_all(computed, "float(", ")")
    return Change(computed[0], "What the schedule returns is not a Python float, which Keras 3 needs.", changes)


@rewrites(
    ast.Assign,
    kind="removed-method",
    title="Make them variables of Keras",
    old="`self.trainable_weights = [self.W]`",
    new="`self.W = keras.Variable(…)`",
    symptom="property 'trainable_weights' of .* has no setter|can't set attribute",
)
def listed_weights(program: Program, statement: Ref) -> Change | None:
    owner, listed = statement.enclosing(ast.ClassDef), statement.value
    if (
        statement.targets[0].text != "self.trainable_weights"
        or not owner
        or not listed
        or not _in_layer(program, statement)
    ):
        return None
    names = {item.text for item in listed.items}
    made = [ref for ref in owner.walk(ast.Assign) if ref.targets[0].text in names]
    values = [value for ref in made if (value := ref.value) and value.last_identifier != "add_weight"]
    changes = [
        edit for value in values for edit in edits.wrap(value, "keras.Variable(keras.ops.convert_to_numpy(", "))")
    ]
    changes += [
        e
        for value in values
        if value.text.startswith("self.") and (name := value.arg(None, "name"))
        for e in edits.remove_item(name)
    ]
    summary = "A layer no longer lists its trainable_weights; it tracks the variables of Keras that it holds."
    return Change(
        statement, summary, changes + edits.remove_statement(statement) if names and len(made) == len(names) else []
    )


@rewrites(
    ast.Call,
    kind="removed-argument",
    title="Use today's arguments",
    old="`self.add_loss(loss, inputs=x)`, `rnn.get_initial_state(x)`",
    new="`self.add_loss(loss)`, `get_initial_state(tf.shape(x)[0])`",
    symptom=REFUSED + "|Shapes of all inputs must match|slice index",
)
def arguments_of_layer_methods(program: Program, call: Ref) -> Change | None:
    if call.last_identifier == "add_loss" and _in_layer(program, call):
        arguments = Arguments(call, ("loss", "inputs"), 1)
        arguments.drop("inputs")
        return refusal(arguments)
    if call.last_identifier == "get_initial_state" and "batch_size" in call.keywords and not has_eager_off(program):
        arguments = Arguments(call, (), 0)
        arguments.drop("inputs", "dtype")
        return refusal(arguments)
    given = call.args[0] if call.last_identifier == "get_initial_state" and len(call.args) == 1 else None
    if not given or not given.name or re.search("(?i)batch|size", given.text) or program.kind(call.receiver) != "layer":
        return None
    changes = edits.wrap(given, f"{program.alias('tf', call)}.shape(", ")[0]")
    return Change(given, "get_initial_state takes the batch size now, and not the inputs.", changes, effect="minor")
