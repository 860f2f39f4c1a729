"""Which global names a statement reads, binds and changes in place."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Node = TypeVar("Node", bound=ast.AST)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
IMPORTS = (ast.Import, ast.ImportFrom)

TRAINING = {"fit", "fit_generator", "train_on_batch", "apply_gradients", "minimize", "gradient"}
# Calls that set an object up. Running one again replaces its effect instead of adding to it.
TUNING = TRAINING | {
    *("compile", "build", "adapt", "load_weights", "set_weights", "fit_transform", "fit_on_texts"),
    *("assign", "assign_add", "assign_sub", "apply", "run", "restore", "update_state", "reset_state"),
    *("set_vocabulary", "partial_fit", "set_params"),
}
# Those of Python's containers, and Keras's `add`. Not `rotate`, which for a picture gives a new one.
GROWING = {
    *("add", "append", "extend", "insert", "pop", "remove", "update", "sort", "reverse", "clear", "discard"),
    *("appendleft", "extendleft", "popleft", "popitem", "move_to_end"),
    *("difference_update", "intersection_update", "symmetric_difference_update"),
}


@dataclass
class Effects:
    reads: set[str] = field(default_factory=set)  # before the statement itself binds them
    binds: set[str] = field(default_factory=set)
    scratch: set[str] = field(default_factory=set)  # bound by `for` or `with`
    grows: set[str] = field(default_factory=set)  # changed in place, more with each run
    tunes: set[str] = field(default_factory=set)
    late: set[str] = field(default_factory=set)  # read when a function defined here is called
    on_call: set[str] = field(default_factory=set)  # the part of `late` that calling the name itself reads
    changes_on_call: set[str] = field(default_factory=set)  # the globals that those calls change in place
    calls: set[str] = field(default_factory=set)  # the last word of everything called, bodies included

    @property
    def made(self) -> set[str]:
        """What it binds to keep."""
        return self.binds - self.scratch

    @property
    def changes(self) -> set[str]:
        return self.grows | self.tunes

    @property
    def writes(self) -> set[str]:
        return self.binds | self.changes

    @property
    def written(self) -> set[str]:
        """What it makes or changes to keep."""
        return self.writes - self.scratch

    @property
    def trains(self) -> bool:
        return bool(self.calls & TRAINING)


def root_name(node: ast.AST) -> str | None:
    """The `a` of `a.b[0].c`, and of `a.get_layer("b").c`."""
    while not isinstance(node, ast.Name):
        if isinstance(node, (ast.Attribute, ast.Subscript, ast.Starred)):
            node = node.value
        elif isinstance(node, ast.Call) and last_word(node) == "get_layer" and isinstance(node.func, ast.Attribute):
            node = node.func
        else:
            return None
    return node.id


def last_word(node: ast.AST) -> str:
    """The `c` of `a.b.c`, or of a call to it, as it is typed."""
    node = getattr(node, "func", node)
    return getattr(node, "attr", None) or getattr(node, "id", "")


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def parameters(function: Function) -> list[ast.arg]:
    args = function.args
    return [*args.posonlyargs, *args.args, *args.kwonlyargs, *filter(None, [args.vararg, args.kwarg])]


def nodes_among(nodes: Iterable[ast.AST], *closed: type[ast.AST]) -> Iterator[ast.AST]:
    """These and those under them, outermost first, without the insides of the `closed` types."""
    pending = [*nodes][::-1]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, closed):
            pending += [*ast.iter_child_nodes(node)][::-1]


def outermost(nodes: Iterable[ast.AST], *types: type[Node]) -> list[Node]:
    """Those of these types, among the nodes and under them, that lie in no other of them."""
    return [node for node in nodes_among(nodes, *types) if isinstance(node, types)]


def effects_of(*nodes: ast.AST) -> Effects:
    walker = _Walker()
    for node in nodes:
        walker.visit(node)
    return walker.effects


class _Walker(ast.NodeVisitor):
    """Visits in the order of evaluation, so that a read after a binding is not counted."""

    def __init__(self) -> None:
        self.effects = Effects()

    def _visit_all(self, *nodes: ast.AST | None) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def _read(self, names: set[str]) -> None:
        self.effects.reads |= names - self.effects.binds

    def _change(self, target: ast.AST, how: set[str]) -> None:
        if name := root_name(target):
            how.add(name)

    def visit_Constant(self, node: ast.Constant) -> None:
        pass  # NodeVisitor's own is slow

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._read({node.id})
        else:
            self.effects.binds.add(node.id)

    def visit_BinOp(self, node: ast.BinOp) -> None:
        operands = [node.right]  # a long sum is as deep as it is long
        while isinstance(node.left, ast.BinOp):
            node = node.left
            operands.append(node.right)
        self._visit_all(node.left, *reversed(operands))

    def visit_Subscript(self, node: ast.Subscript | ast.Attribute) -> None:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            self._change(node, self.effects.grows if isinstance(node, ast.Subscript) else self.effects.tunes)

    visit_Attribute = visit_Subscript

    def visit_Assign(self, node: ast.Assign) -> None:
        self._visit_all(node.value, *node.targets)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self._visit_all(node.value, node.target)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if name := root_name(node.target):
            self._read({name})
        self._visit_all(node.value, node.target)

    def visit_For(self, node: ast.For) -> None:
        self._visit_all(node.iter, node.target, *node.body, *node.orelse)
        self.effects.scratch |= effects_of(node.target).binds
        if any(isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store) for n in ast.walk(node)):
            self._change(node.iter, self.effects.tunes)  # for layer in model.layers: layer.trainable = …

    def visit_withitem(self, node: ast.withitem) -> None:
        self.generic_visit(node)
        if node.optional_vars:
            self.effects.scratch |= effects_of(node.optional_vars).binds

    def visit_alias(self, node: ast.alias) -> None:
        self.effects.binds.add(bound_by(node))

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        word = last_word(node)
        self.effects.calls.add(word)
        if not isinstance(node.func, ast.Attribute):
            return
        if word in GROWING or any(keyword.arg == "inplace" for keyword in node.keywords):
            self._change(node.func, self.effects.grows)
        elif word in TUNING:
            self._change(node.func, self.effects.tunes)

    def visit_Expr(self, node: ast.Expr) -> None:
        self.generic_visit(node)
        if isinstance(node.value, ast.Call) and last_word(node.value) == "shuffle" and node.value.args:
            self._change(node.value.args[0], self.effects.grows)

    def _free_names(self, node: Function) -> set[str]:
        self._visit_all(*node.args.defaults, *node.args.kw_defaults)
        inner = effects_of(*(node.body if isinstance(node.body, list) else [node.body]))
        self.effects.calls |= inner.calls
        shared = {name for n in ast.walk(node) if isinstance(n, ast.Global) for name in n.names}
        local = inner.binds | {parameter.arg for parameter in parameters(node)}
        self.effects.changes_on_call |= (inner.changes - local) | (inner.binds & shared)
        return (inner.reads | inner.late) - (local - shared)

    def visit_Lambda(self, node: ast.Lambda) -> None:
        names = self._free_names(node)
        self._read(names)
        self.effects.late |= names

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._visit_all(*node.decorator_list)
        names = self._free_names(node)
        self.effects.late |= names
        self.effects.on_call |= names
        self.effects.binds.add(node.name)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all(*node.decorator_list, *node.bases, *node.keywords)
        inner = effects_of(*node.body)
        self._read(inner.reads)
        self.effects.late |= inner.late
        self.effects.calls |= inner.calls
        for method in node.body:
            if isinstance(method, ast.FunctionDef) and method.name in ("__init__", "build"):
                self.effects.on_call |= effects_of(method).late
        self.effects.binds.add(node.name)

    def _visit_comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        outer = set(self.effects.binds)
        for clause in node.generators:
            self._visit_all(clause.iter, clause.target, *clause.ifs)
        self._visit_all(*([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]))
        self.effects.binds = outer

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension
