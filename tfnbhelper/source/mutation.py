"""Changes in place that a statement makes through an alias, a helper's parameter or a library's argument."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.source.effects import FUNCTIONS, GROWING, effects_of, owner_name, parameters
from tfnbhelper.source.history import History
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import callee, definition, local_scope, own_nodes, returned
from tfnbhelper.source.reach import methods_named
from tfnbhelper.source.refs import Ref, ref_of
from tfnbhelper.source.units import Statement

_CHANGE_RECEIVER = GROWING | {"fill", "put", "setdefault", "partition", "itemset", "adapt", "set_vocabulary"}
_CHANGE_RECEIVER |= {"load_weights", "set_weights"}
_ADD_UP = {"partial_fit", "fit_on_texts", "update_state", "assign_add", "assign_sub"}
_CHANGE_FIRST_ARGUMENT = {
    "shuffle",
    "copyto",
    "place",
    "putmask",
    "fill_diagonal",
    "put_along_axis",
    "setattr",
    "put",
    "at",
}
_SHARE_MEMORY = {
    *("asarray", "asanyarray", "ascontiguousarray", "reshape", "ravel", "view", "squeeze", "transpose", "swapaxes"),
    *("moveaxis", "expand_dims", "split", "array_split", "to_numpy", "values", "items", "get", "get_layer"),
    *("zip", "enumerate", "reversed"),
}
_UFUNCS = {"add", "subtract", "multiply", "divide", "true_divide", "power", "maximum", "minimum"}
_HAND_ON = (ast.Tuple, ast.List, ast.Dict, ast.IfExp, ast.BoolOp)
_DEEPEST = 6


def changed_indirectly(history: History, statement: Statement) -> set[str]:
    """The globals that a statement changes in place without naming them as the target."""
    if isinstance(statement.node, (*FUNCTIONS, ast.ClassDef)):
        return set()
    return changed_anyhow(history, statement) - statement.effects.binds - statement.effects.grows


def changed_anyhow(history: History, statement: Statement) -> set[str]:
    """The globals that it changes in place, as `x /= 255` does too."""
    return history.remembered(_changed_anyhow, statement, history, statement)


def _changed_anyhow(history: History, statement: Statement) -> set[str]:
    return _changed_in(ref_of(history, statement), statement.effects.reads, 0)


def accumulates(ref: Ref) -> bool:
    """Whether a node changes something in place, in a way that may differ the second time."""
    if isinstance(ref.node, ast.Assign):
        targets = [part for whole in ref.children("targets") for part in whole.items or [whole]]
        value = ref.at(ref.node.value).text
        return any(isinstance(target.node, ast.Subscript) or _is_fed_back(target, value) for target in targets)
    if ref.is_call:
        return ref.last_identifier in _ADD_UP or bool(_changed_by_library(ref))
    return isinstance(ref.node, (ast.AugAssign, ast.Delete))


def _is_fed_back(target: Ref, value: str) -> bool:
    """`self.x = self.x / 255`, or the same of a name that is declared global."""
    function = target.function
    declared = [name for line in function.walk(ast.Global) for name in vars(line.node)["names"]] if function else []
    return target.text in value and (not target.name or target.name in declared)


def views(node: ast.AST | None) -> Iterator[str]:
    """The names whose memory the value of an expression may share."""
    if isinstance(node, _HAND_ON):
        for member in ast.iter_child_nodes(node):
            yield from views(member)
    elif isinstance(node, (ast.ListComp, ast.GeneratorExp)):
        if any(views(node.elt)):
            yield from (name for clause in node.generators for name in views(clause.iter))
    elif isinstance(node, ast.Call):
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        if getattr(node.func, "attr", getattr(node.func, "id", "")) in _SHARE_MEMORY:
            for part in (owner, *node.args):
                yield from views(part)
    elif node and (name := owner_name(node)):
        yield name


def _unpacked(target: ast.expr) -> list[ast.expr]:
    if isinstance(target, (ast.Tuple, ast.List)):
        return [part for member in target.elts for part in _unpacked(member)]
    return _unpacked(target.value) if isinstance(target, ast.Starred) else [target]


def _changed_in(scope: Ref, names: set[str], depth: int) -> set[str]:
    """Which of `names` the code of a scope changes, following them through its own variables and its calls."""
    stands_for = {name: {name} for name in names}
    changed: set[str] = set()

    def sources(ref: Ref) -> set[str]:
        own = set(views(ref.node))
        handed_back = _handed_back(ref)
        return {source for name in own | handed_back for source in stands_for.get(name, {name} & handed_back)}

    kinds = (ast.Assign, ast.AugAssign, ast.For, ast.Call, ast.Delete)
    for node in sorted((n for n in (scope.node, *own_nodes(scope.node)) if isinstance(n, kinds)), key=scope.unit.span):
        ref = scope.at(node)
        if isinstance(node, ast.AugAssign):
            changed |= sources(ref.at(node.target))
        elif isinstance(node, ast.Delete):
            changed.update(*(sources(target) for target in ref.children("targets") if not target.name))
        elif isinstance(node, ast.Call):
            parts, outer_names = _changed_by_call(ref, depth)
            changed.update(*map(sources, parts), *(stands_for.get(name, {name}) for name in outer_names))
        else:
            targets, value = ([node.target], node.iter) if isinstance(node, ast.For) else (node.targets, node.value)
            shared, certain = sources(ref.at(value)), ref.parent.node is scope.node
            for target in (part for whole in targets for part in _unpacked(whole)):
                if isinstance(target, ast.Name):
                    stands_for[target.id] = shared if certain else shared | stands_for.get(target.id, set())
                else:
                    changed |= sources(ref.at(target))
    return changed


def _handed_back(ref: Ref) -> set[str]:
    """A helper may hand back what it was given, or a global."""
    function = callee(ref) if ref.is_call else None
    if not function or not isinstance(function.node, FUNCTIONS):
        return set()
    given, found = _arguments(function, ref), set[str]()
    for result in returned(function):
        for name in views(result.node):
            made = definition(result, name)
            if made and isinstance(made.target.node, ast.arg):
                found.update(views(argument.node) if (argument := given.get(name)) else ())
            elif not local_scope(result, name) and not function.unit.file:
                found.add(name)
    return found


def _arguments(function: Ref, call: Ref) -> dict[str, Ref | None]:
    assert isinstance(function.node, FUNCTIONS)
    names = [parameter.arg for parameter in parameters(function.node)]
    is_method = isinstance(function.parent.node, ast.ClassDef) and names[:1] == ["self"]
    given = {name: call.arg(position, name) for position, name in enumerate(names[is_method:])}
    return given | ({"self": call.receiver} if is_method else {})


def _changed_by_call(call: Ref, depth: int) -> tuple[list[Ref], set[str]]:
    """The arguments and the receiver that a call changes, and the names from outside the function that it does."""
    resolved = callee(call)
    functions = [resolved] if resolved else methods_named(call.history, call.last_identifier) if call.receiver else []
    if not functions:
        return _changed_by_library(call), set()
    parts, outer_names = [], set()
    for function in functions if depth < _DEEPEST else ():
        if isinstance(function.node, ast.ClassDef):
            function = next((m for m in function.children("body") if getattr(m.node, "name", "") == "__init__"), call)
        if isinstance(function.node, FUNCTIONS):
            given = _arguments(function, call)
            changed = call.history.remembered(_changed_in_function, function.node, function, depth + 1)
            parts += [part for name in changed if (part := given.get(name))]
            outer_names |= set() if function.unit.file else changed - given.keys()
    return parts, outer_names


def _changed_in_function(function: Ref, depth: int) -> set[str]:
    assert isinstance(function.node, FUNCTIONS)
    names = {parameter.arg for parameter in parameters(function.node)} | effects_of(function.node).late
    return _changed_in(function, names, depth)


def _spares_a_copy(call: Ref) -> bool:
    copy = call.arg(None, "copy")
    return bool(copy and copy.literal is False) and call.last_identifier not in ("astype", "array", "asarray")


def _changed_by_library(call: Ref) -> list[Ref]:
    keywords, dropped = call.keywords, isinstance(call.parent.node, ast.Expr)
    found = [keywords.get("out"), keywords.get("dst"), call.arg(2) if call.last_identifier in _UFUNCS else None]
    if call.last_identifier in _CHANGE_RECEIVER or ("inplace" in keywords and keywords["inplace"].literal is not False):
        found.append(call.receiver if dropped or call.last_identifier.startswith("pop") else None)
    makers = calls_behind(call.receiver) if call.last_identifier.endswith("transform") else []
    spares_a_copy = any(map(_spares_a_copy, [call, *makers]))
    if (
        spares_a_copy
        or call.last_identifier.startswith("heap")
        or (dropped and call.last_identifier in _CHANGE_FIRST_ARGUMENT)
    ):
        found.append(call.arg(0))
    return [part for part in found if part]
