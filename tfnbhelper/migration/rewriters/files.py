"""The names and formats under which models and weights are saved."""

from __future__ import annotations

import ast
import re

from tfnbhelper.migration.arguments import Arguments
from tfnbhelper.migration.change import Change, rewrites
from tfnbhelper.migration.program import Program
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

OLD_ENDING = re.compile(r"(\.(weights\.h5|ckpt|hdf5|h5|tf|keras|model|pb|weights|pth?|hd5))?/?$")
WEIGHTS, MODEL = ".weights.h5", ".keras"
_AT_RUN_TIME = "keras2_weights_path"
_READ_SAVED_MODELS = ("from_saved_model", "TFSMLayer")
_REFUSES = (
    r"must end in `\.(weights\.h5|keras)`|Invalid filepath extension for saving"
    r"|The `save_format` argument is deprecated"
    r"|unexpected keyword argument 'save_format'|not supported: \['save_format"
)


def ending_of(path: Ref) -> Ref | None:
    """The string literal that a path ends with."""
    path = resolve(path)
    if isinstance(path.node, ast.JoinedStr):
        return (
            None
            if re.search(r"\}['\"]+$", path.text) and not re.search(r"(epoch|step|i)\b[^{]*\}['\"]+$", path.text)
            else path
        )
    if isinstance(path.node, ast.Constant):
        return path if isinstance(path.node.value, str) else None
    if isinstance(path.node, ast.BinOp):
        return ending_of(path.at(path.node.left if isinstance(path.node.op, ast.Mod) else path.node.right))
    if path.last_identifier == "format" and path.receiver:
        return ending_of(path.receiver)
    return ending_of(path.args[-1]) if path.last_identifier in ("join", "Path", "str") and path.args else None


def body_of(literal: Ref) -> str:
    return literal.text.lstrip("rfuRFU").strip("'\"")


def with_ending(literal: Ref, ending: str) -> list[Edit]:
    body = literal.text.rstrip("'\"")
    old, end = OLD_ENDING.search(body), literal.start + len(body)
    return [Edit(literal.unit.key, literal.start + old.start() if old else end, end, ending)]


def written_path(program: Program, call: Ref) -> tuple[Ref, bool] | None:
    """The path that a call saves to, and whether only weights go there."""
    word = call.last_identifier
    if word in ("ModelCheckpoint", "save_model") and program.canonical(call).startswith("keras."):
        only_weights = call.arg(4, "save_weights_only")
        flag = resolve(only_weights).literal if only_weights else False
        path = call.arg(int(word == "save_model"), "filepath") if flag is not None else None
        return (path, bool(flag)) if path else None
    is_models = (
        program.may_be_model(call)
        if word == "save_weights"
        else word == "save" and program.kind(call.receiver) == "model"
    )
    path = call.arg(0, "filepath") if is_models else None
    return (path, word == "save_weights") if path else None


def _readers(program: Program, literal: Ref | None, *words: str) -> list[Ref]:
    paths = [path for call in program.calls(*words) if (path := call.arg(0, "filepath", "export_dir"))]
    # A checkpoint's name is a template, and is loaded with the epoch filled in.
    filled = ".+".join(map(re.escape, re.split(r"\{[^{}]*\}", body_of(literal)))) if literal else ""
    return [path for path in paths if literal and (other := ending_of(path)) and re.fullmatch(filled, body_of(other))]


def _renamed(program: Program, literal: Ref, ending: str) -> list[Edit]:
    """Wherever the same name stands, unless it is a plain word that may mean something else there."""
    is_file_name = "." in body_of(literal)
    same = [
        ref
        for ref in program.of_type(ast.Constant, ast.JoinedStr)
        if is_file_name and not ref.enclosing(ast.JoinedStr) and body_of(ref) == body_of(literal)
    ]
    same += [ref for path in _readers(program, literal, "load_weights", "load_model") if (ref := ending_of(path))]
    changes = [edit for ref in dict.fromkeys([literal, *same]) for edit in with_ending(ref, ending)]
    # A checkpoint was several files, so code looks for its index to learn whether there is one.
    sums = [
        (ref, ref.child("left"))
        for ref in program.of_type(ast.BinOp)
        if (ref.child("right") or ref).literal == ".index"
    ]
    return changes + [
        e
        for ref, left in sums
        if left and left.name and ending_of(left) == literal
        for e in edits.replace(ref, left.text)
    ]


def _renamed_when_run(program: Program, path: Ref) -> list[Edit]:
    """For a name that the code does not show, or whose folder TensorFlow used to make."""
    loads = [ref for call in program.calls("load_weights") if (ref := call.arg(0, "filepath"))]
    unknown = [
        ref
        for ref in loads
        if ref.last_identifier not in (_AT_RUN_TIME, "latest_checkpoint", "keras2_latest_checkpoint")
    ]
    unknown = [
        ref for ref in unknown if not ((literal := ending_of(ref)) and body_of(literal).endswith((WEIGHTS, MODEL)))
    ]
    return edits.wrap(path, f"{_AT_RUN_TIME}(", ")") + [
        e for ref in unknown for e in edits.wrap(ref, f"{_AT_RUN_TIME}(", ", to_load=True)")
    ]


def _wants_saved_model(program: Program, call: Ref, literal: Ref | None) -> bool:
    asked = call.arg(None, "save_format")
    served = _readers(program, literal, *_READ_SAVED_MODELS) or any(
        "saved_model" in c.text for c in program.calls("load")
    )
    return bool((asked and asked.literal == "tf") or served) and not _readers(program, literal, "load_model")


@rewrites(
    ast.Call,
    kind="file-extension",
    title="Use today's format",
    old='`save_weights("a.h5")`, `ModelCheckpoint("a.hdf5")`, `save("a", save_format="tf")`',
    new='`"a.weights.h5"` and `"a.keras"`, also where they are loaded; `export("a")`',
    symptom=_REFUSES,
)
def saved_file(program: Program, call: Ref) -> Change | None:
    if not (written := written_path(program, call)) or written[0].last_identifier in (
        _AT_RUN_TIME,
        "keras2_model_path",
    ):
        return None
    (path, only_weights), arguments = written, Arguments(call, (), 0)
    literal, ending = ending_of(path), WEIGHTS if only_weights else MODEL
    name, word = body_of(literal) if literal else "", call.last_identifier
    arguments.drop("save_format", *["save_traces", "signatures", "options"] * (word != "ModelCheckpoint"))
    accepted = (WEIGHTS,) if only_weights else (MODEL, ".h5") if word == "ModelCheckpoint" else (MODEL, ".h5", ".hdf5")
    summary = f"Keras 3 saves {'weights' if only_weights else 'a model'} only to a name that ends in {ending}."
    if name.endswith(accepted):
        return Change(call, "Keras 3 takes the format from the name.", arguments.edits()) if arguments.stale else None
    if word == "save" and call.receiver and _wants_saved_model(program, call, literal):
        code = f"{call.receiver.text}.export({path.text})"
        cost = "The SavedModel can be served and converted, but load_model cannot read it."
        return Change(
            call, "Keras 3 writes a SavedModel with export, and no longer with save.", edits.replace(call, code), cost
        )
    needs_folder = word == "save_weights" and "/" in name and not name.endswith((".h5", ".hdf5"))
    if only_weights and (not literal or needs_folder):
        cost = f"The weights go to a name that ends in {WEIGHTS}."
        return Change(
            path,
            summary,
            _renamed_when_run(program, path) + arguments.edits(),
            cost,
            effect="fails" if literal else "minor",
        )
    if not literal or (word != "ModelCheckpoint" and "/" in name.strip("./")):
        changes = edits.wrap(path, "keras2_model_path(", ")") + arguments.edits()
        loads = [ref for c in program.calls("load_model") if (ref := c.arg(0, "filepath")) and ref.text == path.text]
        changes += edits.wrap_all(loads, "keras2_model_path(", ")")
        cost = f"The model is saved under a name that ends in {MODEL}, unless it ends in .h5."
        return Change(path, summary, changes, cost, effect="fails" if literal else "minor")
    new = OLD_ENDING.sub(ending, name, count=1)
    cost = (
        f"The file is now {new}; one that was saved as {name} before is no longer read."
        if _readers(program, literal, "load_weights", "load_model")
        else f"The file is now {new}."
    )
    return Change(literal, summary, _renamed(program, literal, ending) + arguments.edits(), cost)


@rewrites(
    ast.Call,
    kind="file-extension",
    title="Use today's format",
    old="`load_weights(tf.train.latest_checkpoint(folder))`",
    new="the newest `.weights.h5` in that folder",
)
def latest_checkpoint(program: Program, call: Ref) -> Change | None:
    path = call.arg(0, "filepath") if call.last_identifier == "load_weights" else None
    func = resolve(path).child("func") if path else None
    if not func or func.last_identifier != "latest_checkpoint":
        return None
    return Change(
        func,
        "Keras 3 no longer saves weights as TensorFlow checkpoints.",
        edits.replace(func, "keras2_latest_checkpoint"),
    )
