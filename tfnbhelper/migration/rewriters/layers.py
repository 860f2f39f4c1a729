"""The arguments of Keras's own layers."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from tfnbhelper.migration.arguments import REFUSED, Arguments, refusal
from tfnbhelper.migration.change import Change, Effect, rewrites
from tfnbhelper.migration.program import Program
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_OF_WEIGHTS: dict[str, str | None] = {
    "init": "kernel_initializer",
    "bias": "use_bias",
    "W_regularizer": "kernel_regularizer",
    "b_regularizer": "bias_regularizer",
    "W_constraint": "kernel_constraint",
    "b_constraint": "bias_constraint",
}
_OF_WINDOWS: dict[str, str | None] = {"border_mode": "padding", "dim_ordering": "data_format"}
_RECURRENT = "LSTM|GRU|SimpleRNN"
# For the layers whose class matches: Keras 1's keywords, with None for those that are gone.
KEYWORDS: dict[str, dict[str, str | None]] = {
    "Dense": {"output_dim": "units", **_OF_WEIGHTS},
    r"\w*Conv(olution)?\dD\w*": {
        "nb_filter": "filters",
        "filter_length": "kernel_size",
        "subsample": "strides",
        "subsample_length": "strides",
        "atrous_rate": "dilation_rate",
        **_OF_WEIGHTS,
        **_OF_WINDOWS,
    },
    r"\w+Pool(ing)?\dD": {"pool_length": "pool_size", "stride": "strides", **_OF_WINDOWS},
    r"UpSampling\dD|ZeroPadding\dD": {"length": "size", "dim_ordering": "data_format"},
    _RECURRENT: {
        "output_dim": "units",
        "inner_init": "recurrent_initializer",
        "inner_activation": "recurrent_activation",
        "U_regularizer": "recurrent_regularizer",
        "dropout_W": "dropout",
        "dropout_U": "recurrent_dropout",
        "consume_less": None,
        "forget_bias_init": None,
        **_OF_WEIGHTS,
    },
    "Embedding": {"init": "embeddings_initializer", "W_regularizer": "embeddings_regularizer", "dropout": None},
    "Dropout": {"p": "rate"},
    "GaussianNoise": {"sigma": "stddev"},
    "BatchNormalization": {"mode": None, "beta_init": "beta_initializer", "gamma_init": "gamma_initializer"},
}
_LOST = {
    "dropout": "The Embedding no longer drops words while it trains.",
    "mode": "BatchNormalization uses its moving statistics when it predicts.",
}
_ORDERINGS = {"th": '"channels_first"', "tf": '"channels_last"', "default": "None"}
_ONLY_IN_KERAS_1 = re.compile(r"Deconv\w*|Atrous\w*")


def class_of(program: Program, call: Ref) -> str:
    name = program.canonical(call)
    is_layer = name.startswith("keras.layers.") or name in ("keras.Input", "keras.engine.Input")
    renamed = {"Deconvolution2D": "Conv2DTranspose", "Deconv2D": "Conv2DTranspose"}
    word = name.rpartition(".")[2].removeprefix("CuDNN").removeprefix("Atrous")
    return renamed.get(word, word) if is_layer and word[:1].isupper() else ""


def _is_number(ref: Ref) -> bool:
    made = resolve(ref)
    return not made.items and not isinstance(made.literal, str)


def _kernel_in_two(program: Program, call: Ref, has_old_keywords: bool) -> Effect | None:
    """`Conv2D(8, 3, 3)` had a kernel of 3 by 3, and now has a stride of 3."""
    sizes = call.args[1:3]
    if "nb_row" in call.keywords or "nb_col" in call.keywords:
        return "fails"
    if len(sizes) < 2 or not all(map(_is_number, sizes)) or call.keywords.keys() & {"padding", "kernel_initializer"}:
        return None
    if has_old_keywords or _ONLY_IN_KERAS_1.fullmatch(call.last_identifier):
        return "fails"
    is_square = sizes[0].text == sizes[1].text
    return "differs" if program.age.standalone and (is_square or "olution" in call.last_identifier) else None


def _with_one_kernel(call: Ref, names: dict[str, str | None]) -> tuple[Arguments, list[Edit]]:
    later = ("output_shape",) * call.last_identifier.startswith("Deconv") + ("init", "activation")
    arguments = Arguments(call, ("nb_filter", "nb_row", "nb_col", *later), 3)
    arguments.rename(names | {"output_shape": None})
    rows, columns = arguments.given.get("nb_row"), arguments.given.get("nb_col")
    if rows and columns and columns in call.args:
        return arguments, edits.wrap(rows, "(", "") + edits.wrap(columns, "", ")")
    if rows and columns:
        arguments.rename({"nb_row": "kernel_size", "nb_col": None})
        arguments.set("nb_row", f"({rows.text}, {columns.text})")
    return arguments, []


@rewrites(
    ast.Call,
    kind="removed-argument",
    title="Use today's arguments",
    old="`Convolution2D(8, 3, 3, border_mode=)`, `Dense(output_dim=, init=)`",
    new="`Convolution2D(8, (3, 3), padding=)`, `Dense(units=, kernel_initializer=)`",
    symptom=REFUSED + r"|missing \d required positional arguments?: '(units|filters|kernel_size|rate|stddev)'",
    needs_keras_3=False,
)
def keras_1_layer(program: Program, call: Ref) -> Change | None:
    word = class_of(program, call)
    names = next((names for pattern, names in KEYWORDS.items() if re.fullmatch(pattern, word)), {})
    arguments = Arguments(call, (), 0)
    pair: list[Edit] = []
    arguments.rename(names)
    is_planar = re.fullmatch(r"\w*Conv(olution)?2D\w*", word)
    effect = _kernel_in_two(program, call, bool(arguments.stale)) if is_planar else None
    if effect:
        arguments, pair = _with_one_kernel(call, names)
    if ordering := _ORDERINGS.get(str(arguments.literal("dim_ordering"))):
        arguments.set("dim_ordering", ordering)
    costs = [cost for name, cost in _LOST.items() if name in arguments.stale and arguments.literal(name) != 0]
    costs += ["The output's size now follows from the strides and the padding."] * ("output_shape" in arguments.stale)
    if effect and not any(name in call.keywords for name in arguments.stale):
        summary = f"{call.label} is Keras 1's way to give a kernel; today its third argument is the stride."
        return Change(call, summary, pair + arguments.edits(), " ".join(costs) or None, effect=effect)
    change = refusal(arguments, " ".join(costs) or None)
    return change and replace(change, edits=[*pair, *change.edits])


def _as_first_layer(call: Ref, code: str) -> list[Edit] | None:
    """Put an Input ahead of a layer of a Sequential model. None if it is in no such model."""
    layer = call.parent if call.parent.last_identifier in ("Bidirectional", "TimeDistributed") else call
    holder = layer.parent
    if holder.is_call and holder.last_identifier == "add" and holder.receiver:
        return edits.insert_before(holder, f"{holder.receiver.text}.add({code})")
    return edits.wrap(layer, f"{code}, ", "") if holder.items and holder.items[0] == layer else None


@rewrites(
    ast.Call,
    kind="removed-argument",
    title="Use today's arguments",
    old="`batch_input_shape=`, `input_length=`, `time_major=False`, `fused=`",
    new="an `Input` or `input_shape=`, or left out",
    symptom=REFUSED,
)
def input_of_layer(program: Program, call: Ref) -> Change | None:
    word, arguments = class_of(program, call) if call.keywords else "", Arguments(call, (), 0)
    if (
        not word
        or word == "Input"
        or call.keywords.keys()
        & {k for names in KEYWORDS.values() for k in names} - {"output_dim", "dropout", "length", "mode"}
    ):
        return None
    if arguments.literal("time_major") is not False and "time_major" in call.keywords:
        return Change(call, f"{word} no longer takes time_major; its input needs the samples first.", word="time_major")
    if "weights" in call.keywords and word != "Embedding":
        return Change(call, f"{word} no longer takes weights; call set_weights once it is built.", word="weights")
    if word == "InputLayer":
        arguments.rename({"batch_input_shape": "batch_shape"})
        return refusal(arguments)
    arguments.drop("time_major", "fused", "batch_input_shape", "batch_size", "input_length")
    length, width = arguments.text("input_length", "None"), arguments.text("input_dim")
    shape = arguments.text("input_shape")
    if not shape and word != "Embedding" and width and re.fullmatch(rf"{_RECURRENT}|Conv(olution)?1D", word):
        arguments.drop("input_dim")
        shape = f"({length}, {width})"
    elif not shape and "input_length" in call.keywords:
        shape = f"({length},)" if word == "Embedding" else ""
    declared = f"batch_shape={arguments.text('batch_input_shape')}" if "batch_input_shape" in call.keywords else ""
    batches = f", batch_size={arguments.text('batch_size')}" * ("batch_size" in call.keywords)
    declared = declared or (
        f"shape={shape}{batches}" if shape and (batches or "input_shape" not in call.keywords) else ""
    )
    first = _as_first_layer(call, f"keras.Input({declared})") if declared and arguments.stale else None
    arguments.drop(*["input_shape"] * bool(first))
    if not first and (whole := call.keywords.get("batch_input_shape")):
        shape = (
            f"({', '.join(item.text for item in whole.items[1:])},)" if whole.items else f"{edits.operand(whole)}[1:]"
        )
    if shape and not first and arguments.stale and "input_shape" not in call.keywords:
        arguments.set("input_shape", shape)  # the layer may be put into a Sequential model later
    is_ignored = word == "Embedding" and arguments.stale == ["input_length"]
    change = refusal(arguments, effect="minor" if is_ignored else "fails")
    return change and replace(change, edits=[*(first or []), *change.edits])


@rewrites(
    ast.Call,
    kind="removed-argument",
    title="Use today's form",
    old='`Input(784)`, `output_shape=[3]`, `name="conv/1"`',
    new='`Input((784,))`, `output_shape=(3,)`, `name="conv_1"`',
    symptom=r"cannot contain character `/`|can only concatenate tuple \(not \"(Tracked)?[lL]ist",
)
def form_of_argument(program: Program, call: Ref) -> Change | None:
    word = class_of(program, call)
    shape = call.arg(0, "shape") if word == "Input" else None
    if shape and type(resolve(shape).literal) is int:
        return Change(shape, "The shape of an Input must be a tuple.", edits.wrap(shape, "(", ",)"))
    listed = call.arg(1, "output_shape") if word == "Lambda" else None
    if listed and isinstance(resolve(listed).node, ast.List):
        return Change(listed, "output_shape must be a tuple.", edits.wrap(listed, "tuple(", ")"))
    name = call.arg(None, "name") if word else None
    parts = (
        [ref for ref in name.walk(ast.Constant) if isinstance(ref.literal, str) and "/" in ref.literal] if name else []
    )
    if name and parts and not any(name.walk(ast.JoinedStr)):
        lookups = [ref for get in program.calls("get_layer") for ref in get.args if ref.literal == name.literal]
        changes = [edit for ref in (*parts, *lookups) for edit in edits.replace(ref, ref.text.replace("/", "_"))]
        return Change(
            name, "A layer's name may no longer hold a slash.", changes, "Slashes in names become underscores."
        )
    return None


@rewrites(
    ast.Call,
    kind="removed-argument",
    title="Leave TimeDistributed out",
    old="`TimeDistributed(Dense(n))` on sequences of any length",
    new="`Dense(n)`, which computes the same",
)
def distributed_dense(program: Program, call: Ref) -> Change | None:
    inner = call.args[0] if class_of(program, call) == "TimeDistributed" and len(call.args) == 1 else None
    if not inner or call.keywords or not inner.is_call or class_of(program, inner) != "Dense":
        return None
    if not program.history.remembered(_takes_any_length, None, program):
        return None
    summary = "TimeDistributed fails in Keras 3 once the length of the sequences changes, and Dense does not need it."
    return Change(call, summary, edits.replace(call, inner.text), effect="minor")


def _takes_any_length(program: Program) -> bool:
    shapes = (resolve(ref) for other in program.of_type(ast.Call) if (ref := other.arg(None, "input_shape", "shape")))
    return any(shape.items[:1] and shape.items[0].text == "None" for shape in shapes)
