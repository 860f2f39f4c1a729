"""What `compile` is given, what it used to remember, and the names in the history."""

from __future__ import annotations

import ast
import re

from tfnbhelper.evidence.models import Model
from tfnbhelper.migration.change import Change, rewrites
from tfnbhelper.migration.program import Program
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

IDENTIFIERS = {"kullback_leibler_divergence": "kl_divergence", "logcosh": "log_cosh", "huber_loss": "huber"}
# A key of old histories: the name in `compile` that gives it today.
HISTORY_KEYS = {"acc": "accuracy", "mean_absolute_error": "mae", "mean_squared_error": "mse"}
_TRAINS = ("fit", "fit_generator", "train_on_batch")


def _is_compile(program: Program, call: Ref) -> bool:
    return call.last_identifier == "compile" and bool(call.receiver) and program.kind(call.receiver) in ("model", "")


def _output_count(model: Ref) -> int | None:
    """0 stands for several, where the code does not show how many."""
    made = resolve(model)
    given = made.arg(1, "outputs", "output") if made.last_identifier == "Model" else None
    outputs = resolve(given) if given else None
    if outputs and (isinstance(outputs.node, (ast.ListComp, ast.List)) and not outputs.items):
        return 0
    return len(outputs.items) if outputs and outputs.items else None


@rewrites(
    ast.Call,
    kind="metrics-not-a-list",
    title="Use these metrics for every output",
    old="one list of metrics for several outputs",
    new="that list for each output",
    symptom="when providing the `metrics` argument as a list, it should have as many entries|tuple arity mismatch",
    fails_there=False,
)
def metrics_for_each_output(program: Program, call: Ref) -> Change | None:
    metrics, model = call.arg(None, "metrics") if _is_compile(program, call) else None, call.receiver
    listed = resolve(metrics).items if metrics else []
    if not metrics or not model or not listed or any(item.items or item.text == "None" for item in listed):
        return None
    value = program.live(model)
    count = len(Model(value.live).outputs) if value and value.kind == "model" else _output_count(model)
    if count is None or count == 1 or (count == 0 and value):
        return None
    summary = "The model has several outputs, and metrics needs an entry for each of them."
    changes = edits.wrap(metrics, "[", f" for _ in {model.text}.outputs]")
    return Change(
        metrics, summary, changes, effect="fails" if count not in (0, len(listed)) or len(listed) == 1 else "minor"
    )


@rewrites(
    ast.Call,
    kind="unknown-identifier",
    title="Use today's name",
    old='`loss="kullback_leibler_divergence"`, `metrics="mae"`',
    new='`"kl_divergence"`, `["mae"]`',
)
def old_identifier(program: Program, call: Ref) -> Change | None:
    given = [call.arg(1, "loss"), metrics := call.arg(None, "metrics")] if _is_compile(program, call) else []
    for ref in (ref for argument in filter(None, given) for ref in resolve(argument).walk(ast.Constant)):
        if new := IDENTIFIERS.get(str(ref.literal)):
            return Change(ref, f"{ref.literal} is now called {new}.", edits.set_string(ref, new))
    if given and metrics and isinstance(metrics.literal, str):
        return Change(metrics, "metrics must be a list, even of one metric.", edits.wrap(metrics, "[", "]"))
    return None


def _freezes_between_models(program: Program) -> bool:
    """Several models train, `trainable` changes after a `compile`, and no loop sets it before each step."""
    stores = [ref for ref in program.of_type(ast.Attribute) if ref.is_store and ref.last_identifier == "trainable"]
    trainings = [call for call in program.calls(*_TRAINS) if call.receiver and program.may_be_model(call)]
    loops = [loop for call in trainings if (loop := call.enclosing(ast.For, ast.While))]
    if len({call.receiver.text for call in trainings if call.receiver}) < 2 or any(
        loop.contains(s) for loop in loops for s in stores
    ):
        return False
    order = {ref: place for place, ref in enumerate(program.nodes)}
    compiles = [call for call in program.calls("compile") if _is_compile(program, call)]
    last = max(order[call] for call in trainings)
    return any(
        (order[call] < order[store] or call.function != store.function)
        and (order[store] < last or bool(store.function))
        and not any(order[call] < order[t] < order[store] and t.function == store.function for t in trainings)
        for call in compiles
        for store in stores
    )


@rewrites(
    ast.Call,
    kind="removed-method",
    title="Train what was trainable at compile",
    old="`critic.trainable = False` after its `compile`",
    new="each model trains the layers that were trainable when it was compiled",
)
def trainable_at_compile(program: Program, call: Ref) -> Change | None:
    if not _is_compile(program, call) or not call.receiver or not call.is_dropped:
        return None
    line = f"keras2_keep_trainable({call.receiver.text})"
    next_line = call.unit.lines[call.unit.line_at(call.end) :][:1]
    if [line] == [text.strip() for text in next_line] or not program.history.remembered(
        _freezes_between_models, None, program
    ):
        return None
    summary = (
        f"In Keras 2, {call.receiver.label} went on training what was "
        f"trainable at its compile; now a later change counts too."
    )
    is_oldest = program.age.standalone and program.mentions("BatchNormalization")
    cost = "A frozen BatchNormalization uses its moving statistics, where Keras up to 2.2 used those of the batch."
    return Change(call, summary, edits.insert_after(call, line), cost if is_oldest else None, effect="differs")


def _metric_names(program: Program, use: Ref) -> set[object]:
    """Those of the last `compile` ahead of a use, or of all where the order is not known."""
    calls = [call for call in program.calls("compile") if call.arg(None, "metrics")]
    ahead = [call for call in calls if not call.function and not call.unit.file and call.top < use.top]
    is_lookup = not use.function and use.parent.child("slice") == use
    given = [resolve(call.keywords["metrics"]) for call in (ahead[-1:] if ahead and is_lookup else calls)]
    return {ref.literal for metrics in given for ref in metrics.walk(ast.Constant)}


def _is_history_key(ref: Ref) -> bool:
    holder = ref.parent
    owner = (
        holder.value if holder.child("slice") == ref else holder.receiver if holder.last_identifier == "get" else None
    )
    if owner and not isinstance(holder.node, ast.keyword):
        # A table that is made from the history has its keys, but may be given others, such as "train_acc".
        links = lineage(owner) if ref.literal in ("acc", "val_acc") else [resolve(owner)]
        return not holder.is_store and any(link.last_identifier in ("history", "logs") for link in links)
    return vars(holder.node).get("arg") == "monitor"


@rewrites(
    ast.Constant,
    kind="history-key",
    title="Use the history's own keys",
    old='`history["acc"]`, `monitor="val_acc"`, `"{val_acc:.2f}"`',
    new="the name that `compile` was given",
    symptom=r"^'\w*(acc|_error)'$",
    needs_keras_3=False,
)
def history_key(program: Program, ref: Ref) -> Change | None:
    text = ref.literal if isinstance(ref.literal, str) and not ref.enclosing(ast.JoinedStr) else ""
    found = re.fullmatch(rf"(?:\w+_)??({'|'.join(HISTORY_KEYS)})", text) or re.search(r"\{(?:val_)?(acc)[:}]", text)
    new = HISTORY_KEYS.get(found[1]) if found else None
    if (
        not found
        or not new
        or not (
            _is_history_key(ref)
            or ("{epoch" in text and program.mentions("ModelCheckpoint") and ref.parent.last_identifier != "format")
        )
    ):
        return None
    names = _metric_names(program, ref)
    if (
        new not in names
        or found[1] in names
        or program.mentions(text.removeprefix("val_"))
        and text.removeprefix("val_") != found[1]
    ):
        return None
    changes = edits.replace(ref, re.sub(rf"(?<![a-z]){found[1]}\b", new, ref.text))
    return Change(ref, f"The history calls this metric {new}, and not {found[1]}.", changes)
