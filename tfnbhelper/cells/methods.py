"""Gives mended methods to the objects that exist, where making them again would lose their work."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tfnbhelper.cells.heading import note
from tfnbhelper.cells.keeping import edited_nodes, enclosing_method
from tfnbhelper.cells.selection import Selection
from tfnbhelper.source.effects import IMPORTS
from tfnbhelper.source.modules import module_name
from tfnbhelper.source.reach import reach
from tfnbhelper.source.refs import Ref
from tfnbhelper.source.units import Statement


@dataclass(frozen=True)
class Adoption:
    """`makers` need not run again, and `callers` must, since they used a mended method. `lines` follow `after`."""

    makers: set[Statement]
    callers: list[Statement]
    lines: list[str]
    after: Statement


def _class_code(cls: Ref) -> str | None:
    """How the corrected cell names a class once it is defined again."""
    name = str(cls.defined_name)
    if cls.parent.node is not cls.unit.tree:
        return None
    if not cls.unit.file:
        return name
    module = module_name(cls.unit)
    return f'importlib.import_module("{module}").{name}' if module else None


def adopt_methods(selection: Selection) -> Adoption | None:
    revision, names = selection.revision, selection.state.names
    edited = [ref for ref in edited_nodes(revision) if ref.unit.file or ref.top.order < selection.start]
    methods = [method for ref in edited if (method := enclosing_method(ref))]
    functions = [ref.top.node for ref in edited if not enclosing_method(ref)]
    if not methods or not all(isinstance(node, ast.FunctionDef) for node in functions):
        return None
    constructing = {node for s in selection.repeated if not selection.trained_by(s) for node in _entered(selection, s)}
    holders = sorted(name for name in selection.remade if names.holds_work(name))
    makers = {s for name in holders for s in revision.original.writers(name, selection.start)}
    while_made = {node for s in makers if s.effects.binds & set(holders) for node in _entered(selection, s)}
    if any(m.defined_name in ("__init__", "build") or m.node in while_made & constructing for m in methods):
        return None
    if while_made & set(functions):
        return None
    classes = {method.parent.defined_name: _class_code(method.parent) for method in methods}
    definitions = [s for s in selection.repeated if isinstance(s.node, (ast.ClassDef, *IMPORTS))]
    classes |= {s.node.name: s.node.name for s in definitions if isinstance(s.node, ast.ClassDef)}
    held = [holding for name in holders for holding in names.holdings(name)]
    instances = {holding.identity: holding for holding in reversed(held) if classes.keys() & set(holding.classes)}
    if not instances or not definitions or not all(classes.get(h.classes[0]) for h in instances.values()):
        return None
    lines = [note("Keep what has been trained, and give it the mended code")]
    lines += [f"{holding.path}.__class__ = {classes[holding.classes[0]]}" for holding in instances.values()]
    for model in (holding.path for holding in held if holding.kind == "model"):
        if any(holding.path.startswith(model) for holding in instances.values()):
            lines.append(f"{model}.train_function = {model}.test_function = {model}.predict_function = None")
    users = {s for name in holders for s in selection.flow.users(name)}
    callers = [s for s in selection.repeated if s in users - makers and not selection.gives_weights(s)]
    return Adoption(makers, callers, lines, definitions[-1])


def _entered(selection: Selection, statement: Statement) -> set[ast.AST]:
    return reach(selection.revision.original, statement).entered
