"""Optimizers: their arguments, their defaults, and their use for several models."""

from __future__ import annotations

import ast
from dataclasses import replace

from tfnbhelper.migration.arguments import REFUSED, Arguments, refusal
from tfnbhelper.migration.change import Change, rewrites
from tfnbhelper.migration.program import Program
from tfnbhelper.migration.rewriters.sessions import has_eager_off
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

# The parameters of Keras up to 2.2, and the rate that each had by default.
SIGNATURES = {
    "SGD": (("lr", "momentum", "decay", "nesterov"), 0.01),
    "RMSprop": (("lr", "rho", "epsilon", "decay"), 0.001),
    "Adagrad": (("lr", "epsilon", "decay"), 0.01),
    "Adadelta": (("lr", "rho", "epsilon", "decay"), 1.0),
    "Adam": (("lr", "beta_1", "beta_2", "epsilon", "decay", "amsgrad"), 0.001),
    "Adamax": (("lr", "beta_1", "beta_2", "epsilon", "decay"), 0.002),
    "Nadam": (("lr", "beta_1", "beta_2", "epsilon", "schedule_decay"), 0.002),
}
_STILL_IN_PLACE = {"SGD": 2, "RMSprop": 2, "Adagrad": 1, "Adadelta": 3}
_OTHER_DEFAULT = ("Adagrad", "Adadelta", "Adamax", "Nadam")
_SETS_THE_RATE = ("LearningRateScheduler", "ReduceLROnPlateau", "set_value")
# TensorFlow 1's optimizer: that of Keras, its parameters, and the defaults in which they differ.
OF_VERSION_1 = {
    "GradientDescentOptimizer": ("SGD", ("learning_rate",), {}),
    "MomentumOptimizer": ("SGD", ("learning_rate", "momentum"), {}),
    "AdamOptimizer": ("Adam", ("learning_rate", "beta1", "beta2", "epsilon"), {"epsilon": "1e-8"}),
    "RMSPropOptimizer": ("RMSprop", ("learning_rate", "decay", "momentum", "epsilon"), {"epsilon": "1e-10"}),
    "AdagradOptimizer": ("Adagrad", ("learning_rate", "initial_accumulator_value"), {}),
}


def _class_of(program: Program, call: Ref) -> str:
    name = program.canonical(call)
    word = name.rpartition(".")[2].lower() if name.startswith(("keras.optimizers.", "tensorflow.optimizers.")) else ""
    return next((known for known in SIGNATURES if known.lower() == word), "")


def _bound(program: Program, call: Ref, word: str) -> Arguments:
    """Only the oldest versions had a number where later ones have `nesterov` or `momentum`."""
    third = call.args[2].literal if len(call.args) > 2 else None
    is_oldest = program.age.standalone and program.age.is_old and not isinstance(third, bool)
    return Arguments(call, SIGNATURES[word][0] if is_oldest else ("lr",), _STILL_IN_PLACE.get(word, 4))


@rewrites(
    ast.Call,
    kind="removed-argument",
    title="Use learning_rate",
    old="`SGD(lr=0.1, decay=0.5)`",
    new="`SGD(learning_rate=InverseTimeDecay(0.1, 1, 0.5))`",
    symptom=REFUSED,
)
def rate_and_decay(program: Program, call: Ref) -> Change | None:
    if not (word := _class_of(program, call)):
        return None
    arguments, consequence = _bound(program, call, word), None
    rate = next((name for name in ("lr", "learning_rate") if name in arguments.given), "learning_rate")
    arguments.rename({"lr": "learning_rate"} if "lr" in call.keywords else {})
    arguments.drop("decay", "schedule_decay", *["epsilon"] * (arguments.text("epsilon") == "None"))
    if type(arguments.literal(rate)) is int:
        arguments.set(rate, f"{arguments.text(rate)}.0")
    if "decay" in arguments.given and arguments.literal("decay") != 0:
        if program.mentions(*_SETS_THE_RATE):
            consequence = "The rate no longer decays with each step, because other code sets it."
        else:
            start = arguments.text(rate, str(SIGNATURES[word][1] if program.age.standalone or word == "SGD" else 0.001))
            start += ".0" * (type(arguments.literal(rate)) is int)
            arguments.set(rate, f"keras.optimizers.schedules.InverseTimeDecay({start}, 1, {arguments.text('decay')})")
    if arguments.literal("schedule_decay") not in (None, 0.004):
        consequence = "Nadam's momentum follows the fixed schedule of Keras 3."
    if not arguments.stale and (changes := arguments.edits()):
        return Change(call, f"{word} takes its arguments in another form now.", changes)
    return refusal(arguments, consequence)


@rewrites(
    ast.Call,
    kind="removed-argument",
    title="Keep the old rate",
    old='`Adadelta()`, `optimizer="adagrad"` with `import keras`',
    new="the rate that Keras up to 2.3 gave it",
)
def default_rate(program: Program, call: Ref) -> Change | None:
    named = call.arg(0, "optimizer") if call.last_identifier == "compile" else None
    word = next(
        (w for w in _OTHER_DEFAULT if named and str(named.literal).lower() == w.lower()), _class_of(program, call)
    )
    has_rate = not named and (
        call.args
        or call.keywords.keys() & {"lr", "learning_rate", "decay"}
        or len(call.keywords) < len(call.children("keywords"))
    )
    if word not in _OTHER_DEFAULT or has_rate or not program.age.standalone:
        return None
    rate = f"learning_rate={SIGNATURES[word][1]}"
    changes = edits.replace(named, f"keras.optimizers.{word}({rate})") if named else edits.add_argument(call, rate)
    summary = f"Keras up to 2.3 gave {word} a rate of {SIGNATURES[word][1]} by default, and it now has 0.001."
    change = Change(
        named or call, summary, changes, f"{word} keeps the rate of {SIGNATURES[word][1]} that it had then."
    )
    return replace(change, effect="differs" if word == "Adadelta" else "minor")


@rewrites(
    ast.Call,
    kind="moved-function",
    title="Use the optimizer of Keras",
    old="`tf.train.AdamOptimizer` without sessions",
    new="`keras.optimizers.Adam`",
    symptom="has no attribute '(WORD)'",
    needs_keras_3=False,
)
def version_1_optimizer(program: Program, call: Ref) -> Change | None:
    old, func = call.last_identifier, call.child("func")
    if (
        old not in OF_VERSION_1
        or not func
        or has_eager_off(program)
        or not program.qualified(call).startswith("tensorflow.train")
    ):
        return None
    word, positional, defaults = OF_VERSION_1[old]
    arguments = Arguments(call, positional, 1)
    arguments.rename(
        {"beta1": "beta_1", "beta2": "beta_2", "decay": "rho", "use_nesterov": "nesterov", "use_locking": None}
    )
    for name in defaults.keys() - arguments.given.keys():
        arguments.set(name, defaults[name])
    cost = (
        "RMSprop takes larger first steps, since its average starts at 0 and not at 1." if word == "RMSprop" else None
    )
    changes = edits.replace(func, f"keras.optimizers.{word}") + arguments.edits()
    return Change(call, f"{func.label} is no longer there; it is now keras.optimizers.{word}.", changes, cost, old)


@rewrites(
    ast.Call,
    kind="optimizer-of-another-model",
    title="Give each model its own optimizer",
    old="one optimizer in two `compile` calls",
    new="a copy for the second",
)
def shared_optimizer(program: Program, call: Ref) -> Change | None:
    given = call.arg(0, "optimizer") if call.last_identifier == "compile" else None
    if not given or not call.receiver or given.is_call or not _class_of(program, made := resolve(given)):
        return None
    compiles = [c for c in program.calls("compile") if (other := c.arg(0, "optimizer")) and resolve(other) == made]
    first = compiles[0].receiver
    in_function = (
        call.function and call.function != made.function and len(program.calls(call.function.defined_name)) > 1
    )
    if not in_function and (not first or first.text == call.receiver.text):
        return None
    summary = f"{given.label} serves several models, and an optimizer now keeps to the first."
    changes = edits.replace(given, f"type({given.text}).from_config({given.text}.get_config())")
    return Change(given, summary, changes, "Each model's optimizer counts its own steps.", effect="minor")


@rewrites(
    ast.Call,
    kind="removed-method",
    title="Use today's API",
    old="`optimizer.minimize(loss, variables)`",
    new="a `GradientTape` and `apply_gradients`",
    symptom="object has no attribute 'minimize'",
)
def minimize(program: Program, call: Ref) -> Change | None:
    if call.last_identifier != "minimize" or not call.receiver or program.kind(call.receiver) != "optimizer":
        return None
    arguments, optimizer = Arguments(call, ("loss", "var_list"), 2), call.receiver.text
    loss, variables, tape = map(arguments.text, ("loss", "var_list", "tape"))
    code = (
        f"{optimizer}.apply_gradients(zip({tape or '_tape'}.gradient({loss if tape else '_loss'}, "
        f"{variables}), {variables}))"
    )
    code = code if tape else f"with {program.alias('tf', call)}.GradientTape() as _tape:\n    _loss = {loss}()\n{code}"
    can_be_written = loss and variables and call.is_dropped
    return Change(
        call, "minimize was removed from this version.", edits.replace_statement(call, code) if can_be_written else []
    )
