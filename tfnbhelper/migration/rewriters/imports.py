"""Imports from places that are gone."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from tfnbhelper.migration.blocks import BLOCKS, DIFFERENCES
from tfnbhelper.migration.change import Change, rewrites
from tfnbhelper.migration.program import Program
from tfnbhelper.migration.renames import canonical, is_gone, new_home
from tfnbhelper.migration.rewriters.names import found_elsewhere, moved_name, stand_in, without_replacement
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.source import edits
from tfnbhelper.source.effects import bound_by
from tfnbhelper.source.refs import Ref


@dataclass(frozen=True)
class _Item:
    """One name of an import. `new` is where to take it from, and `code` what else stands for it."""

    old: str
    bound: str
    new: str | None = None
    code: str = ""
    waits: bool = False  # its uses must be rewritten first


def _is_used(program: Program, statement: Ref, name: str) -> bool:
    return any(ref.name == name for ref in program.beside(statement, program.of_type(ast.Name)))


def _has_rewrites_ahead(program: Program, statement: Ref, name: str) -> bool:
    uses = [ref for ref in program.of_type(ast.Name, ast.Attribute) if ref.text.partition(".")[0] == name]
    return any((change := moved_name.find(program, ref)) and change.edits for ref in program.beside(statement, uses))


def _item(program: Program, statement: Ref, alias: ast.alias) -> _Item:
    module = vars(statement.node).get("module")
    old, bound = f"{module}.{alias.name}" if module else alias.name, bound_by(alias)
    stem = old.removesuffix(".*")
    if not is_gone(stem):
        return _Item(old, bound, old)
    if stem != old:
        home = new_home(stem) or ("tensorflow.keras.layers" if "engine" in stem else None)
        return _Item(old, bound, home and f"{home}.*")
    is_called = any(call.child("func") and not call.receiver for call in program.calls(bound))
    is_block = canonical(old) in BLOCKS and (
        canonical(old) != "keras.layers.merge" or is_called or not _is_used(program, statement, bound)
    )
    if not module and not alias.asname:  # `import a.b.c` binds only a
        return _Item(old, bound, None, f"import {bound}")
    if not is_block and (new := new_home(old)):
        return _Item(old, bound, new)
    if _is_used(program, statement, bound) and _has_rewrites_ahead(program, statement, bound):
        return _Item(old, bound, old, waits=True)
    if _is_used(program, statement, bound):  # perhaps only in a branch that does not run
        line = f"from {module} " * bool(module) + f"import {alias.name}" + f" as {alias.asname}" * bool(alias.asname)
        return (
            _Item(old, bound, None, f"try:\n    {line}\nexcept ImportError:\n    pass")
            if program.is_complete
            else _Item(old, bound, old, waits=True)
        )
    return _Item(old, bound, None, "" if program.is_complete and not statement.unit.file else stand_in(bound, old))


def _code(items: list[_Item]) -> str:
    lines: dict[str, list[str]] = {}
    for item in items:
        module, _, name = (item.new or "").rpartition(".")
        if item.new:
            lines.setdefault(module, []).append(name if name == item.bound else f"{name} as {item.bound}")
    imports = [f"from {module} " * bool(module) + f"import {', '.join(names)}" for module, names in lines.items()]
    return "\n".join([*imports, *(item.code for item in items if item.code)])


def _keeping_comments(statement: Ref, code: str) -> str:
    return "\n".join([*re.findall(r"#.*", statement.text), code])


@rewrites(
    ast.Import,
    ast.ImportFrom,
    kind="moved-import",
    title="Import it from where it is now",
    old="`from keras.layers.core import Dense`",
    new="`from tensorflow.keras.layers import Dense`",
    symptom=r"No module named '(tensorflow\.|keras[._])|cannot import name '\w+' from '(tensorflow|keras)",
    needs_keras_3=False,
)
def moved_import(program: Program, statement: Ref) -> Change | None:
    if vars(statement.node).get("level") or statement.enclosing(ast.Try):
        return None  # code that catches the error knows of both versions
    items = [_item(program, statement, alias) for alias in vars(statement.node)["names"]]
    stale = [item for item in items if item.new != item.old]
    if not stale:
        lacking = next((item for item in items if item.waits), None)
        return Change(statement, without_replacement(lacking.old, lacking.old)) if lacking else None
    first, code = stale[0], _code(items)
    summary = found_elsewhere(first.old, first.new) if first.new else without_replacement(first.old, first.old)
    lost = [item.bound for item in stale if not item.new and not item.code and not program.is_complete]
    costs = [DIFFERENCES.get(word) for item in stale for word in re.findall(r"\w+", item.code)]
    costs += [f"{name} is left out, so code that uses it will fail." for name in lost]
    changes = (
        edits.replace_statement(statement, _keeping_comments(statement, code))
        if code
        else edits.remove_statement(statement)
    )
    return Change(statement, summary, changes, " ".join(dict.fromkeys(filter(None, costs))) or None)


@rewrites(
    ast.Expr,
    kind="moved-import",
    title="Leave it out",
    old="`%tensorflow_version 1.x`",
    new="left out",
    needs_keras_3=False,
)
def version_magic(program: Program, statement: Ref) -> Change | None:
    line = statement.location.code
    if not line.startswith("%tensorflow_version 1"):
        return None
    start = statement.start
    code = f"# {line}" if statement.node is statement.top.node else f"pass  # {line}"
    return Change(
        statement, "Colab no longer has TensorFlow 1.", [Edit(statement.unit.key, start, start + len(line), code)]
    )
