"""Functions and classes that are reached under a name which is gone."""

from __future__ import annotations

import ast

from tfnbhelper.migration.blocks import BLOCKS, DIFFERENCES
from tfnbhelper.migration.change import Change, rewrites
from tfnbhelper.migration.program import Program, imported_name
from tfnbhelper.migration.renames import NEIGHBOURS, RENAMED, SPLIT_OFF, V1, canonical, is_gone, is_ours, new_home
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition, local_scope
from tfnbhelper.source.refs import Ref

# What `from keras.layers import *` and its kin used to bring along.
_LEAKED = {
    "K": "from tensorflow.keras import backend as K",
    "np": "import numpy as np",
    **{name: f"from tensorflow.keras import {name}" for name in ("Input", "Model", "activations", "constraints")},
    **{name: f"from tensorflow.keras import {name}" for name in ("initializers", "optimizers", "regularizers")},
}


def shown(name: str) -> str:
    return "tf" + name.removeprefix("tensorflow") if name.startswith("tensorflow") else name


UNHEARD_OF = "The installed version has no"


def found_elsewhere(old: str, new: str) -> str:
    """It does not say that the old name ever existed, since that may be a slip of the pen."""
    return f"This version has no {old}; here it is {new}."


def without_replacement(label: str, name: str) -> str:
    if any(known == canonical(name) or known.startswith(canonical(name) + ".") for known in BLOCKS):
        return f"{label} was removed."
    for prefix, package in SPLIT_OFF.items():
        if canonical(name).startswith(prefix):
            return f"{prefix} was removed; the package {package} has taken its place."
    if canonical(name).startswith("tensorflow.contrib"):
        return f"{label} went with tensorflow.contrib, which was removed in TensorFlow 2."
    return f"{UNHEARD_OF} {label}."


def _is_whole_name(ref: Ref) -> bool:
    return not ref.is_store and not (isinstance(ref.parent.node, ast.Attribute) and ref.parent.receiver == ref)


def _import_behind(ref: Ref) -> Ref | None:
    found = definition(next(ref.walk(ast.Name), ref))
    return found.target if found and isinstance(found.target.node, ast.alias) else None


def _by_another_import(alias: Ref | None, old: str, new: str) -> list[Edit]:
    """`keras.backend` lost its functions and `tensorflow.keras.backend` has them, so one import mends every use."""
    module = imported_name(alias) if alias else ""
    if not alias or new != f"tensorflow.{old}" or not module.startswith(("keras.backend", "keras.preprocessing")):
        return []
    package, _, name = module.rpartition(".")
    bound = vars(alias.node)["asname"] or name
    line = f"from tensorflow.{package} import {name}" + f" as {bound}" * (bound != name)
    alone = len(alias.statement.children("names")) == 1
    return edits.replace_statement(alias, line) if alone else edits.insert_after(alias, line)


def _is_namespace(ref: Ref, old: str) -> bool:
    """`slim = tf.contrib.slim`, whose uses are rewritten one by one."""
    is_alias = isinstance(ref.parent.node, ast.Assign) and ref.parent.value == ref
    return is_alias and (any(name.startswith(canonical(old) + ".") for name in BLOCKS) or old.endswith("contrib.eager"))


@rewrites(
    ast.Attribute,
    ast.Name,
    kind="moved-function",
    title="Use the new name",
    old="`tf.random_normal`, `K.mean`, `tf.contrib.rnn.GRUCell`",
    new="the same function under today's name, or its replacement",
    symptom=(
        r"module '(tensorflow|keras|tf_keras)[\w.]*' has no attribute '(WORD)'|`(WORD)` is not available with Keras 3"
        r"|`keras.optimizers.(WORD)` is not supported in Keras 3|No module named 'keras._tf_keras.keras.__internal__'"
        r"|name '(WORD)' is not defined"
    ),
    needs_keras_3=False,
)
def moved_name(program: Program, ref: Ref) -> Change | None:
    old = program.qualified(ref) if _is_whole_name(ref) else ""
    block = BLOCKS.get(canonical(old))
    if not old or not is_gone(old):
        return None
    alias, word = _import_behind(ref), "|".join(old.split(".")[1:])
    if _is_namespace(ref, old):
        return _namespace(program, ref, old, word)
    if block and (ref.parent.is_call or canonical(old) != "keras.layers.merge"):
        summary = f"{ref.label} was removed, so its code is put here as {block}."
        return Change(ref, summary, edits.replace(ref, block), DIFFERENCES.get(block), word)
    new = new_home(old)
    if alias and alias.defined_name != "*" and is_gone(imported_name(alias)):
        is_guarded = (
            alias.enclosing(ast.Try)
            and alias.statement.parent.children("handlers")[0].children("body")[0].text != "pass"
        )
        if new_home(imported_name(alias)) or is_guarded:
            return None  # its import is mended
    elif ref.name and definition(ref):
        return None
    if not new:
        return Change(ref, without_replacement(ref.label, old), word=word)
    changes = _by_another_import(alias, old, new) or edits.replace(ref, program.spelled(new, ref))
    return Change(ref, found_elsewhere(ref.label, shown(new)), changes, word=word)


def _namespace(program: Program, ref: Ref, old: str, word: str) -> Change | None:
    name = ref.parent.targets[0].text
    if any(use.text == name and not use.is_store for use in program.of_type(ast.Name)):
        return None
    summary = f"{ref.label} was removed."
    if program.is_complete:
        return Change(ref, summary, edits.remove_statement(ref), word=word)
    return Change(ref, summary, edits.replace_statement(ref, stand_in(name, old)), word=word)


def stand_in(bound: str, old: str) -> str:
    """Code that binds a removed module's name to the replacements of its members, for cells that are yet to run."""
    prefix = canonical(old)
    if prefix in BLOCKS:
        return f"{bound} = {BLOCKS[prefix]}"
    moved = {name: "tf" + new.removeprefix("tensorflow") for name, new in RENAMED.items() if new.startswith(V1)}
    members = {
        name.rpartition(".")[2]: new for name, new in (BLOCKS | moved).items() if name.rpartition(".")[0] == prefix
    }
    listed = "".join(f"    {name}={new},\n" for name, new in members.items())
    return f"import types\n{bound} = types.SimpleNamespace(\n{listed})" if members else ""


@rewrites(
    ast.Name,
    kind="moved-import",
    title="Import it",
    old="`K` or `np` after `from keras.layers import *`",
    new="an import of its own",
    symptom="name '(WORD)' is not defined",
    needs_keras_3=False,
)
def leaked_name(program: Program, ref: Ref) -> Change | None:
    if ref.text not in _LEAKED or ref.is_store or definition(ref) or local_scope(ref, ref.text):
        return None
    stars = [star for star in program.beside(ref, program.of_type(ast.alias)) if star.defined_name == "*"]
    own = [star for star in stars if is_ours(imported_name(star))]
    offered = program.qualified(ref) and ref.text not in ("K", "np")
    if not own or len(own) < len(stars) or offered or program.live(ref):
        return None
    summary = f"{ref.text} used to come along with Keras's import *, and no longer does."
    return Change(ref, summary, edits.insert_after(own[0], _LEAKED[ref.text]), word=ref.text)


@rewrites(
    ast.Attribute,
    ast.Call,
    ast.ImportFrom,
    kind="moved-function",
    title="Use the new name",
    old="`np.float`, `sklearn.cross_validation`, `as_matrix()`, `xrange`",
    new="today's name",
    needs_keras_3=False,
)
def neighbouring_name(program: Program, ref: Ref) -> Change | None:
    old, new, changes = "", "", []
    if isinstance(ref.node, ast.ImportFrom) and (old := ref.node.module or "") in NEIGHBOURS:
        new = NEIGHBOURS[old]
        changes = edits.replace(ref, ref.text.replace(old, new, 1))
    elif isinstance(ref.node, ast.Attribute) and (old := program.qualified(ref)) in NEIGHBOURS:
        new = NEIGHBOURS[old]
        changes = edits.replace(ref, program.spelled(new, ref))
    elif (
        ref.is_call and (old := ref.last_identifier) == "as_matrix" and ref.receiver and not (ref.args or ref.keywords)
    ):
        is_table = program.calls("read_csv", "read_excel", "read_table", "DataFrame")
        new, changes = "to_numpy", edits.rename(ref, "to_numpy") if is_table else []
    elif "newshape" in ref.keywords and program.qualified(ref) == "numpy.reshape":
        old, new, changes = "newshape", "shape", edits.rename_keyword(ref, "newshape", "shape")
    elif ref.is_call and old == "xrange" and not ref.receiver and not definition(ref, old):
        new, changes = "range", edits.rename(ref, "range")
    return Change(ref, f"{old} is now {new}.", changes, effect="foreign") if changes else None
