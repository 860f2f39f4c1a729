"""Changes in place that a statement makes through an alias, a helper's parameter or a library's argument."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.source.effects import FUNCTIONS, GROWING, owner_name, parameters
from tfnbhelper.source.history import History
from tfnbhelper.source.origins import callee, own_nodes
from tfnbhelper.source.reach import methods_named
from tfnbhelper.source.refs import Ref, ref_of
from tfnbhelper.source.units import Statement

_CHANGE_RECEIVER = GROWING | {"fill", "put", "setdefault", "partition", "itemset", "adapt", "set_vocabulary"}
_ADD_UP = {"partial_fit", "fit_on_texts", "update_state", "assign_add", "assign_sub"}
_CHANGE_FIRST_ARGUMENT = {"shuffle", "copyto", "place", "putmask", "fill_diagonal", "put_along_axis", "setattr"}
_SHARE_MEMORY = {
    *("asarray", "asanyarray", "ascontiguousarray", "reshape", "ravel", "view", "squeeze", "transpose", "swapaxes"),
    *("moveaxis", "expand_dims", "split", "array_split", "to_numpy", "values", "items", "get", "get_layer"),
    *("zip", "enumerate", "reversed"),
}
_DEEPEST = 6


def changed_indirectly(history: History, statement: Statement) -> set[str]:
    """The globals that a statement changes in place without naming them as the target."""
    if isinstance(statement.node, (*FUNCTIONS, ast.ClassDef)):
        return set()
    return changed_anyhow(history, statement) - statement.effects.binds - statement.effects.grows


def changed_anyhow(history: History, statement: Statement) -> set[str]:
    """The globals that it changes in place, as `x /= 255` does too."""
    return history.remembered(_changed_in, statement, ref_of(history, statement), statement.effects.reads, 0)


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
    if isinstance(node, (ast.Tuple, ast.List)):
        for member in node.elts:
            yield from views(member)
    elif isinstance(node, ast.Call):
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        if getattr(node.func, "attr", getattr(node.func, "id", "")) in _SHARE_MEMORY:
            for part in (owner, *node.args):
                yield from views(part)
    elif node and (name := owner_name(node)):
        yield name


def _changed_in(scope: Ref, names: set[str], depth: int) -> set[str]:
    """Which of `names` the code of a scope changes, following them through its own variables."""
    stands_for = {name: {name} for name in names}
    changed: set[str] = set()

    def sources(node: ast.AST | None) -> set[str]:
        return {source for name in views(node) for source in stands_for.get(name, ())}

    kinds = (ast.Assign, ast.AugAssign, ast.For, ast.Call)
    for node in sorted((n for n in (scope.node, *own_nodes(scope.node)) if isinstance(n, kinds)), key=scope.unit.span):
        if isinstance(node, ast.AugAssign):
            changed |= sources(node.target)
        elif isinstance(node, ast.Call):
            changed |= {name for part in _changed_by_call(scope.at(node), depth) for name in sources(part.node)}
        else:
            targets, value = ([node.target], node.iter) if isinstance(node, ast.For) else (node.targets, node.value)
            shared, certain = sources(value), scope.at(node).parent.node is scope.node
            for target in (part for whole in targets for part in getattr(whole, "elts", [whole])):
                if isinstance(target, ast.Name):
                    stands_for[target.id] = shared if certain else shared | stands_for.get(target.id, set())
                else:
                    changed |= sources(target)
    return changed


def _changed_by_call(call: Ref, depth: int) -> list[Ref]:
    """The arguments, and the receiver, that a call changes."""
    resolved = callee(call)
    functions = [resolved] if resolved else methods_named(call.history, call.last_identifier) if call.receiver else []
    if functions:
        return [part for f in functions if depth < _DEEPEST for part in _changed_arguments(f, call, depth)]
    return _changed_by_library(call)


def _changed_by_library(call: Ref) -> list[Ref]:
    keywords, dropped = call.keywords, isinstance(call.parent.node, ast.Expr)
    found = [keywords.get("out"), keywords.get("dst")]
    if call.last_identifier in _CHANGE_RECEIVER or ("inplace" in keywords and keywords["inplace"].literal is not False):
        found.append(call.receiver if dropped or call.last_identifier == "pop" else None)
    spares_a_copy = "copy" in keywords and keywords["copy"].literal is False and call.last_identifier != "astype"
    if spares_a_copy or (dropped and call.last_identifier in _CHANGE_FIRST_ARGUMENT):
        found.append(call.arg(0))
    return [part for part in found if part]


def _changed_arguments(function: Ref, call: Ref, depth: int) -> list[Ref]:
    if not isinstance(function.node, FUNCTIONS):
        return []
    names = [parameter.arg for parameter in parameters(function.node)]
    is_method = isinstance(function.parent.node, ast.ClassDef) and names[:1] == ["self"]
    given = {name: call.arg(position, name) for position, name in enumerate(names[is_method:])}
    given |= {"self": call.receiver} if is_method else {}
    changed = call.history.remembered(_changed_in, function.node, function, set(names), depth + 1)
    return [part for name in changed if (part := given.get(name))]
