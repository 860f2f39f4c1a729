"""`fit`, `evaluate`, `predict` and their old relatives."""

from __future__ import annotations

import ast

from tfnbhelper.evidence.models import Model
from tfnbhelper.evidence.system import has_keras_3
from tfnbhelper.migration.arguments import REFUSED, Arguments, refusal
from tfnbhelper.migration.change import Change, rewrites
from tfnbhelper.migration.program import Program
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import callee, resolve, returned
from tfnbhelper.source.refs import Ref

_QUEUE = ("max_queue_size", "workers", "use_multiprocessing")
# Each method's parameters in Keras 2.2. Keras 1 had the same order.
GENERATOR_METHODS = {
    "fit_generator": (
        *("generator", "steps_per_epoch", "epochs", "verbose", "callbacks", "validation_data", "validation_steps"),
        *("class_weight", *_QUEUE, "shuffle", "initial_epoch"),
    ),
    "evaluate_generator": ("generator", "steps", *_QUEUE, "verbose"),
    "predict_generator": ("generator", "steps", *_QUEUE, "verbose"),
}
KEYWORDS: dict[str, str | None] = {
    "nb_epoch": "epochs",
    "generator": "x",
    **dict.fromkeys((*_QUEUE, "max_q_size", "nb_worker", "pickle_safe", "show_accuracy")),
    **dict.fromkeys(("class_mode", "sample_weight_mode", "experimental_run_tf_function")),
}
# Keras 1 counted samples: its keyword, today's, and the argument that makes the batches.
SAMPLE_COUNTS = (
    ("samples_per_epoch", "steps_per_epoch", "generator"),
    ("nb_val_samples", "validation_steps", "validation_data"),
    ("val_samples", "steps", "generator"),
)
RUNS = ("fit", "evaluate", "predict")
_STEPS = ("steps_per_epoch", "validation_steps", "steps")
_LACKS = "object has no attribute '(WORD)'"


def _cost(arguments: Arguments) -> str | None:
    workers = arguments.given.get("workers") or arguments.given.get("nb_worker")
    costs = ["Batches are prepared by one worker, unless a PyDataset asks for more."] * bool(
        workers and workers.literal not in (0, 1)
    )
    costs += ['The accuracy is shown only if compile has metrics=["accuracy"].'] * bool(
        arguments.literal("show_accuracy")
    )
    return " ".join(costs) or None


@rewrites(
    ast.Call,
    kind="removed-method",
    title="Use today's API",
    old="`fit_generator(g, 3)` and its twins, `samples_per_epoch=`",
    new="`fit(g, steps_per_epoch=3)`",
    symptom=_LACKS,
)
def generator_method(program: Program, call: Ref) -> Change | None:
    old = call.last_identifier
    if old not in GENERATOR_METHODS or not program.may_be_model(call):
        return None
    new, arguments = old.removesuffix("_generator"), Arguments(call, GENERATOR_METHODS[old], 1)
    arguments.rename(KEYWORDS)
    for samples, steps, source in SAMPLE_COUNTS:
        batches = arguments.given.get(source)
        if samples in arguments.given and batches and resolve(batches).items:
            arguments.drop(samples)  # arrays are validated whole
        elif samples in arguments.given and batches:
            size = batches.arg(None, "batch_size")
            count = arguments.text(samples)
            arguments.rename({samples: steps})
            arguments.set(
                samples, f"-(-{count} // {edits.operand(size)})" if size else f"keras1_steps({count}, {batches.text})"
            )
    summary = f"{old} was removed; {new} does its work now."
    return Change(call, summary, edits.rename(call, new) + arguments.edits(), _cost(arguments), old)


@rewrites(
    ast.Call,
    kind="removed-argument",
    title="Use today's arguments",
    old="`nb_epoch=`, `workers=`, `use_multiprocessing=`",
    new="`epochs=`, or left out",
    symptom=REFUSED + r"|Arguments not recognized",
    needs_keras_3=False,
)
def run_keywords(program: Program, call: Ref) -> Change | None:
    stale = call.keywords.keys() & KEYWORDS.keys() - {"generator"} - (
        {*_QUEUE, "sample_weight_mode"} if not has_keras_3() else set()
    )
    if call.last_identifier not in (*RUNS, "compile") or not stale or not program.may_be_model(call):
        return None
    arguments = Arguments(call, (), 0)
    arguments.rename({name: KEYWORDS[name] for name in stale})
    return refusal(arguments, _cost(arguments))


@rewrites(
    ast.Call,
    kind="steps-not-an-integer",
    title="Round the steps up",
    old="`steps_per_epoch=n / 32`",
    new="`steps_per_epoch=int(np.ceil(n / 32))`",
)
def fractional_steps(program: Program, call: Ref) -> Change | None:
    given = [call.keywords[name] for name in _STEPS if name in call.keywords] if call.last_identifier in RUNS else []
    made = {ref: resolve(ref) for ref in given}
    divided = [ref for ref in given if isinstance(vars(made[ref].node).get("op"), ast.Div)]
    rounded = [ref for ref in given if program.qualified(made[ref]) in ("numpy.ceil", "numpy.floor")]
    changes = [edit for ref in divided for edit in edits.wrap(ref, f"int({program.alias('np', ref)}.ceil(", "))")]
    changes += edits.wrap_all(rounded, "int(", ")")
    return (
        Change(call, "A number of steps must be whole now.", changes)
        if changes and program.may_be_model(call)
        else None
    )


def _output_width(program: Program, model: Ref) -> int | None:
    value = program.live(model)
    outputs = Model(value.live).outputs if value and value.kind == "model" else []
    return (outputs[0].shape or (None,))[-1] if outputs else None


@rewrites(
    ast.Call,
    kind="removed-method",
    title="Use today's API",
    old="`predict_classes`, `predict_proba`",
    new="`predict`, with an `argmax` or a comparison with 0.5",
    symptom=_LACKS,
    needs_keras_3=False,
)
def class_predictions(program: Program, call: Ref) -> Change | None:
    old = call.last_identifier
    if not call.receiver or old not in ("predict_classes", "predict_proba") or not program.may_be_model(call):
        return None
    changes = edits.rename(call, "predict")
    if old == "predict_proba":
        summary = "predict_proba was removed; predict does its work now."
        return Change(call, summary, changes, word=old) if program.kind(call.receiver) == "model" else None
    width = _output_width(program, call.receiver)
    code = "keras2_classes({})" if not width else '({} > 0.5).astype("int32")' if width == 1 else "{}.argmax(axis=-1)"
    summary = "predict_classes was removed; the classes now come from the output of predict."
    return Change(call, summary, changes + edits.fill(call, code), word=old)


def _batches_of(source: Ref) -> list[Ref]:
    """What the user's generator yields, or their Sequence returns."""
    for call in reversed(calls_behind(source)[-3:] or [source]):
        own = callee(call) if call.is_call else None
        if own and isinstance(own.node, ast.ClassDef):
            own = next((ref for ref in own.children("body") if ref.defined_name == "__getitem__"), None)
            return returned(own) if own else []
        if (
            own
            and isinstance(own.node, FUNCTIONS)
            and (batches := [r for r in returned(own) if isinstance(r.parent.node, ast.Yield)])
        ):
            return batches
    return []


@rewrites(
    ast.Call,
    kind="lists-for-several-inputs",
    title="Return tuples",
    old="`yield [a, b], y`",
    new="`yield (a, b), y`",
)
def lists_in_batches(program: Program, call: Ref) -> Change | None:
    runs = call.last_identifier.removesuffix("_generator") in RUNS and program.may_be_model(call)
    sources = [ref for ref in (call.arg(0, "x", "generator"), call.arg(None, "validation_data")) if ref and runs]
    batches = [resolve(batch) for source in sources for batch in _batches_of(resolve(source))]
    if call.last_identifier.startswith("predict"):
        batches = [batch for batch in batches if isinstance(batch.node, ast.Tuple)]
    parts = [resolve(part) for batch in batches for part in (batch, *batch.items)]
    lists = [part for part in dict.fromkeys(parts) if isinstance(part.node, ast.List) and len(part.items) > 1]
    changes = [edit for ref in lists for edit in edits.as_tuple(ref)]
    return (
        Change(lists[0], "A batch and its several inputs must be tuples now, and not lists.", changes)
        if lists
        else None
    )


def _holds_numbers(ref: Ref) -> bool:
    """Whether an expression spells out a list of numbers, or of such lists."""
    made = resolve(ref)
    if isinstance(made.node, ast.BinOp):
        return isinstance(made.node.op, (ast.Add, ast.Mult)) and _holds_numbers(made.at(made.node.left))
    members = made.items if isinstance(made.node, ast.List) else []
    return bool(members) and all(isinstance(item.literal, (int, float)) or _holds_numbers(item) for item in members[:8])


@rewrites(
    ast.Call,
    kind="rows-not-an-array",
    title="Make it an array",
    old="`predict([10.0])`, `train_on_batch(x, [1] * n)`",
    new="`np.array(…)` around the list",
)
def lists_of_numbers(program: Program, call: Ref) -> Change | None:
    word = call.last_identifier
    if word not in (*RUNS, "train_on_batch", "test_on_batch", "predict_on_batch") or not program.may_be_model(call):
        return None
    data = [call.arg(0, "x"), None if word.startswith("predict") else call.arg(1, "y")]
    lists = [ref for ref in data if ref and _holds_numbers(ref)]
    if not lists or not (word.endswith("batch") or program.kind(call.receiver) == "model"):
        return None
    changes = [edit for ref in lists for edit in edits.wrap(ref, f"{program.alias('np', ref)}.array(", ")")]
    return Change(
        lists[0], "Keras 3 takes a list for several inputs or outputs, and not for the samples of one.", changes
    )
