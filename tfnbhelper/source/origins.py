"""Following a name back to where it got its value, through the statements that really ran."""

from __future__ import annotations

import ast
import sys
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import cast

from tfnbhelper._guard import check_time
from tfnbhelper._walks import first_of, present
from tfnbhelper.source.effects import (
    COMPREHENSIONS,
    DEFINITIONS,
    FUNCTIONS,
    Function,
    bound_by,
    nodes_among,
    parameters,
    root_name,
)
from tfnbhelper.source.history import History, asked_once, latest_before
from tfnbhelper.source.refs import Ref, ref_of, witness_of
from tfnbhelper.source.units import SourceText, Statement, statements_in

_DEEPEST = 30
_REARRANGING = ("update", "insert", "pop", "remove", "reverse", "sort", "clear", "append", "extend")


@dataclass(frozen=True)
class Definition:
    """Where a name is bound. `exact` says that `value` is its whole value, not just what it came from."""

    target: Ref
    value: Ref | None = None
    exact: bool = False


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a scope, without the insides of the scopes nested in it."""
    return nodes_among(ast.iter_child_nodes(scope), *FUNCTIONS, *COMPREHENSIONS, ast.ClassDef)


def own_steps(scope: Ref, *types: type[ast.AST]) -> list[ast.AST]:
    """Those of these types among a scope and its own nodes, in the order of the text."""
    nodes = [node for node in (scope.node, *own_nodes(scope.node)) if isinstance(node, types)]
    return sorted(nodes, key=scope.unit.span)


def _bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return bound_by(node)
    return node.name if isinstance(node, DEFINITIONS) else None


@asked_once
def _bindings_by_name(scope: Ref) -> dict[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = {}
    for node in own_nodes(scope.node):
        if bound := _bound_name(node):
            found.setdefault(bound, []).append(node)
    return found


def _bindings(scope: Ref, name: str) -> list[ast.AST]:
    known = _bindings_by_name(scope)
    return known.get("*", []) + known.get(name, [])


def _last_binding(scope: Ref, name: str, before: int = sys.maxsize) -> Ref | None:
    bindings, last_function = _bindings_in_order(scope, name)
    place = max(bisect_right(bindings, before, key=lambda pair: pair[0]) - 1, last_function)
    return scope.at(bindings[place][1]) if place >= 0 else None


@asked_once
def _bindings_in_order(scope: Ref, name: str) -> tuple[list[tuple[int, ast.AST]], int]:
    """Each with the offset at which it is done, and the place of the last `def`, which counts wherever it stands."""
    found = []
    for target in map(scope.at, _bindings(scope, name)):
        found.append(((target if hasattr(target.statement.node, "body") else target.statement).end, target.node))
    found.sort(key=lambda pair: pair[0])
    return found, max((i for i, (_, node) in enumerate(found) if isinstance(node, ast.FunctionDef)), default=-1)


def _in_statement(history: History, statement: Statement, name: str) -> Ref | None:
    whole = ref_of(history, statement)
    if whole.defined_name:
        return whole if whole.defined_name == name else None
    return _last_binding(whole, name)


def _in_file(history: History, unit: SourceText, name: str, before: int = sys.maxsize) -> Ref | None:
    binders = _binders_in(history, unit).get(name, [])
    count = bisect_right(binders, before, key=lambda statement: statement.end)
    return _in_statement(history, binders[count - 1], name) if count else None


@asked_once
def _binders_in(history: History, unit: SourceText) -> dict[str, list[Statement]]:
    found: dict[str, list[Statement]] = {}
    for statement in unit.statements:
        for name in statement.effects.binds:
            found.setdefault(name, []).append(statement)
    return found


def _parameter(function: Ref, name: str) -> Ref | None:
    return first_of(function.at(p) for p in parameters(cast(Function, function.node)) if p.arg == name)


def local_scope(ref: Ref, name: str) -> Ref | None:
    """The function in which `name` is a local, as seen from `ref`."""
    scope = ref.function
    while scope and not (_parameter(scope, name) or _bindings(scope, name)):
        scope = scope.function
    return scope


def definition(ref: Ref, name: str | None = None) -> Definition | None:
    """The binding that a use of a name sees."""
    check_time()
    name = name or ref.name
    return ref.history.remembered(_definition, (name, ref.key), ref, name) if name else None


def _definition(ref: Ref, name: str) -> Definition | None:
    for node in ref.unit.ancestors(ref.node):
        if isinstance(node, COMPREHENSIONS):
            for clause in node.generators:
                if ref.at(clause.target).mentions(name) and not ref.at(clause.iter).contains(ref):
                    return Definition(ref.at(clause.target), ref.at(clause.iter))
    scope = local_scope(ref, name)
    return _local_definition(ref, name, scope) if scope else _global_definition(ref, name)


def _local_definition(use: Ref, name: str, scope: Ref) -> Definition | None:
    parameter = _parameter(scope, name)
    is_own = scope == use.function
    if target := _last_binding(scope, name, use.start if is_own else sys.maxsize):
        has_rival = parameter or len(_bindings(scope, name)) > 1
        return _assigned(target, is_sure=not (has_rival and _may_not_have_run(target, use)))
    if not parameter:
        return None
    value = _passed(scope, name)
    is_closed_over = not is_own and not use.via and _is_called_twice(scope)
    return Definition(parameter, value, exact=bool(value) and not is_closed_over)


def _global_definition(use: Ref, name: str) -> Definition | None:
    history = use.history
    runs_in_place = not use.function and not isinstance(use.top.node, ast.ClassDef)
    target = _last_binding(use.scope, name, use.start) if runs_in_place else None
    if not target and use.unit.file:
        target = _in_file(history, use.unit, name, use.start if runs_in_place else sys.maxsize)
    if not target and (binder := history.binder(name, use.runs_at)):
        script = history.script_of(binder)
        target = _in_file(history, script, name) if script else _in_statement(history, binder, name)
    if not target:
        return None
    found = _assigned(target, name, is_sure=not (_has_rival(target, name) and _may_not_have_run(target, use)))
    return replace(found, exact=False) if _is_set_by_a_function(history, name) else found


@asked_once
def _is_set_by_a_function(history: History, name: str) -> bool:
    holders = [s for s in history.statements_naming(name) if "global " in s.code]
    return any(isinstance(node, ast.Global) and name in node.names for s in holders for node in ast.walk(s.node))


def _is_called_twice(function: Ref) -> bool:
    name = function.defined_name
    return bool(name) and sum(name in s.effects.calls for s in function.history.statements_naming(name)) > 1


def _has_rival(target: Ref, name: str) -> bool:
    """Whether a global that is bound inside a compound statement is bound anywhere before, too."""
    if target.is_top_level:
        return False
    if len(_bindings(target.at(target.top.node), name)) > 1:
        return True
    if target.unit.file:
        return bool(_in_file(target.history, target.unit, name, target.top.start))
    return bool(target.history.binder(name, target.top.order))


def _may_not_have_run(target: Ref, use: Ref) -> bool:
    """Whether a binding stands in a branch that its use is not in."""
    for inner, outer in pairwise([target.node, *target.unit.ancestors(target.node)]):
        if isinstance(outer, (*FUNCTIONS, ast.ClassDef)):
            break
        if isinstance(outer, (ast.If, ast.ExceptHandler, ast.match_case)) and isinstance(inner, ast.stmt):
            block = outer.body if inner in outer.body else vars(outer)["orelse"]
            if not any(target.at(statement).contains(use) for statement in block):
                return True
    return False


def _assigned(target: Ref, name: str = "", is_sure: bool = True) -> Definition:
    """Without `is_sure`, another assignment may be the one that ran."""
    history = target.history
    if isinstance(target.node, ast.alias):
        module = history.module(vars(target.parent.node).get("module") or "")
        there = _in_file(history, module, target.defined_name.replace("*", name)) if module else None
        return Definition(target, there, exact=bool(there))
    if target.defined_name:
        return Definition(target, target, exact=True)
    path: list[int] = []
    whole = target
    while whole.parent.items:
        path.insert(0, whole.parent.items.index(whole))
        whole = whole.parent
    holder = whole.parent
    value = holder.value or holder.child("iter") or holder.child("context_expr")
    if not value or not isinstance(holder.node, (ast.Assign, ast.AnnAssign, ast.NamedExpr)):
        return Definition(target, value)
    for index in path:
        if not (item := _entry(value if value.items else resolve(value), index)):
            return Definition(target, value)
        value = item
    return Definition(target, value, exact=is_sure)


def _passed(function: Ref, name: str) -> Ref | None:
    """The argument that a parameter got, or else its default."""
    if not (call := caller(function)):
        return None
    args = function.signature
    named = zip(reversed([*args.posonlyargs, *args.args]), reversed(args.defaults), strict=False)
    pairs = (*named, *zip(args.kwonlyargs, args.kw_defaults, strict=True))
    defaults = {p.arg: function.at(default) for p, default in pairs if default and not call.has_spread}
    return (defaults | call.bound(parameters_for(function))).get(name)


def parameters_for(function: Ref) -> tuple[str, ...]:
    """Those that a call of the user's function fills by position."""
    args = function.signature
    names = tuple(parameter.arg for parameter in (*args.posonlyargs, *args.args))
    is_method = isinstance(function.parent.node, ast.ClassDef) and names[:1] in (("self",), ("cls",))
    return names[1:] if is_method else names


def _calls_typed_as(code: Ref, *words: str) -> list[Ref]:
    return [call for call in code.walk(ast.Call) if call.word in words]


def caller(function: Ref) -> Ref | None:
    """The call that entered a function: the one being followed, or else the latest in the code that ran."""
    for entered, call in reversed(function.via):
        if entered is function.node:
            return call
    name = function.parent.defined_name if function.defined_name == "__init__" else function.defined_name
    if not name or name in ("call", "build", "train_step", "test_step") and function.enclosing(ast.ClassDef):
        return None
    history = function.history
    statements = [s for s in statements_in(history.cells_with(name)) if s.started]
    in_file = function.unit.statements if function.unit.file else []
    for statement in reversed([*in_file, *statements]):
        if name in statement.effects.calls:
            for call in reversed(_calls_typed_as(ref_of(history, statement), name)):
                if not function.contains(call):
                    return call
    return None


def initializer(called: Ref) -> Ref | None:
    """The function that a call of the user's function or class enters."""
    return called.methods.get("__init__") if isinstance(called.node, ast.ClassDef) else called


def callee(call: Ref, depth: int = 0) -> Ref | None:
    """The user's own function or class that a call calls, entered through that call."""
    if not call.is_call or not isinstance((target := resolve(call.func, depth + 1)).node, (*FUNCTIONS, ast.ClassDef)):
        return None
    if not (entered := initializer(target)):
        return replace(target, via=call.via)
    if any(function is entered.node for function, _ in call.via):
        return None  # recursion
    return replace(target, via=(*call.via, (entered.node, call)))


def returned(function: Ref) -> list[Ref]:
    if isinstance(function.node, ast.Lambda):
        return [function.at(function.node.body)]
    return present(function.at(node).value for node in own_steps(function, ast.Return, ast.Yield))


def _member(owner: Ref, name: str) -> Ref | None:
    """What a class gives the attribute `name`: on `self`, or in its body. Of several, none."""
    stores = [t for t in owner.walk(ast.Attribute) if t.is_store and t.text == f"self.{name}"]
    given = [found for found in map(_assigned, stores) if not (found.value and found.value.text == "None")]
    if given:
        is_sure = len(given) == 1 and given[0].exact and not _may_not_have_run(given[0].target, owner)
        return given[0].value if is_sure else None
    bound = _last_binding(owner, name)
    return _assigned(bound).value if bound and not _calls_typed_as(owner, "setattr", "update") else None


def _own_member(owner: Ref, name: str) -> Ref | None:
    """`self.name` inside a class, unless a subclass gives it another value."""
    base = owner.defined_name
    heirs = [ref_of(owner.history, s) for s in (*owner.history.statements_naming(base), *owner.unit.statements)]
    heirs = [heir for heir in heirs if any(parent.word == base for parent in heir.children("bases"))]
    return None if any(_member(heir, name) for heir in heirs) else _member(owner, name)


def _entry(container: Ref, key: object, depth: int = 0) -> Ref | None:
    """The expression that a display, a `dict(…)` or an object's constructor gives for a key or attribute."""
    if isinstance(container.node, ast.Dict) and key is not None:
        for written, value in reversed([*zip(container.node.keys, container.node.values, strict=True)]):
            if not written:
                return None  # a **spread may have it
            if container.at(written).literal == key:
                return container.at(value)
    elif isinstance(key, int):
        items = container.items
        if -len(items) <= key < len(items) and not any(isinstance(item.node, ast.Starred) for item in items):
            return items[key]
    elif isinstance(key, str):
        return _named_entry(container, key, depth)
    return None


def _named_entry(container: Ref, key: str, depth: int) -> Ref | None:
    if isinstance(container.node, ast.ClassDef):
        return _member(container, key)
    owner = callee(container, depth)
    if not owner:
        return container.keywords.get(key) if container.word in ("dict", "SimpleNamespace", "Namespace") else None
    if key in container.keywords and "__init__" not in owner.methods:
        return container.keywords[key]
    is_known = "__init__" in owner.methods or not (container.args or container.has_spread)
    return _member(owner, key) if is_known else None


def _stores(statement: Ref) -> list[str]:
    return [ast.unparse(target.node) for target in (*statement.targets, statement.child("target")) if target]


def _rearranges(statement: Ref, name: str) -> bool:
    """Whether a statement may change any entry of a container."""
    call = statement.value
    if not call or not call.is_dropped:
        slots = [target.child("slice") for target in statement.targets if target.text.startswith(f"{name}[")]
        return any(slot and slot.literal is None for slot in slots)
    if call.word == "setattr":
        return any(given.mentions(name) for given in call.placed[:1])
    return call.word in _REARRANGING and bool(call.receiver and call.receiver.mentions(name))


@asked_once
def _entry_changes(holder: Ref, name: str) -> list[ast.AST]:
    """The statements under `holder` that may change an entry of a container."""
    return [
        statement.node
        for statement in holder.walk(ast.Assign, ast.AugAssign, ast.Expr)
        if _rearranges(statement, name) or any(s.startswith((name + ".", name + "[")) for s in _stores(statement))
    ]


@asked_once
def _entry_changers(history: History, name: str) -> list[Statement]:
    running = [s for s in history.statements_naming(name) if not isinstance(s.node, DEFINITIONS)]
    return [s for s in running if _entry_changes(ref_of(history, s), name)]


def _since_bound(use: Ref) -> Iterator[Ref]:
    """The statements of cells that may change an entry of a global, from this use back to its binding."""
    history = use.history
    binder = history.binder(use.text, use.runs_at)
    for statement in latest_before(_entry_changers(history, use.text), use.runs_at):
        if not binder or statement < binder:
            return
        if history.left_its_mark(statement) or statement.unit is use.unit:
            yield ref_of(history, statement)


def _last_change(entry: Ref, owner: Ref, depth: int) -> tuple[Ref, bool] | None:
    """The last statement that may have changed `config["key"]` or `config.key`, and whether it surely set it."""
    key = ast.unparse(entry.node).removeprefix(ast.unparse(owner.node))
    for link in (link for link in aliases(owner, depth + 1) if link.name and link.name != "self"):
        scope = local_scope(link, link.text)
        holders = [scope] if scope else _since_bound(link)
        statements = (holder.at(node) for holder in holders for node in reversed(_entry_changes(holder, link.text)))
        for statement in (s for s in statements if not scope or s.end <= link.start):
            if link.text + key in _stores(statement):
                return statement, bool(statement.targets) and not _may_not_have_run(statement, link)
            if _rearranges(statement, link.text):
                return statement, False
    return None


def step_back(ref: Ref, depth: int = 0) -> Ref | None:
    """The expression that `ref` merely stands for: an alias, a parameter, a setting or a call's one result."""
    if depth > _DEEPEST // 2:  # the answer may be cut short, so it must not be kept
        return _step_back(ref, depth)
    return ref.history.remembered(_step_back, ref.key, ref, depth)


def _step_back(ref: Ref, depth: int) -> Ref | None:
    guess = _guessed_step(ref, depth)
    witness = witness_of(ref)
    return witness.stands_for(ref, guess) if witness else guess


def _guessed_step(ref: Ref, depth: int) -> Ref | None:
    if ref.name:
        found = definition(ref)
        return found.value if found and found.exact and found.value != ref else None
    if ref.is_call:
        return _result(ref, depth)
    if not isinstance(ref.node, (ast.Attribute, ast.Subscript)):
        return None
    owner = ref.at(ref.node.value)
    if change := _last_change(ref, owner, depth):
        return change[0].value if change[1] else None
    if index := ref.child("slice"):
        return _entry(resolve(owner, depth + 1), index.literal, depth)
    if owner.name == "self" and (holder := ref.enclosing(ast.ClassDef)):
        return _own_member(holder, ref.word)
    if module := ref.history.module(imported_name(owner, depth + 1)):
        target = _in_file(ref.history, module, ref.word)
        return _assigned(target).value if target else None
    return _entry(resolve(owner, depth + 1), ref.word, depth)


def aliases(ref: Ref, depth: int = 0) -> list[Ref]:
    """`ref`, and each expression that it stands for, back to where the value is made."""
    chain = [ref]
    while len(chain) + depth < _DEEPEST and (earlier := step_back(chain[-1], depth + len(chain))):
        if any(earlier == link and earlier.anchor is link.anchor for link in chain):
            break
        chain.append(earlier)
    return chain


def resolve(ref: Ref, depth: int = 0) -> Ref:
    return aliases(ref, depth)[-1]


def listed_in(ref: Ref | None) -> list[Ref]:
    """The members of the list or tuple that an expression stands for."""
    return resolve(ref).items if ref else []


def _result(call: Ref, depth: int) -> Ref | None:
    if call.word == "function" and call.args and imported_name(call.func).startswith("tensorflow."):
        return call.args[0]
    function = callee(call, depth)
    results = returned(function) if function and isinstance(function.node, FUNCTIONS) else []
    return results[0] if len(results) == 1 and isinstance(results[0].parent.node, ast.Return) else None


def import_behind(ref: Ref) -> Ref | None:
    """The item of an import statement from which a dotted name starts."""
    found = definition(ref, root_name(ref.node))
    return found.target if found and isinstance(found.target.node, ast.alias) else None


def imported_name(ref: Ref, depth: int = 0) -> str:
    """The full name of something imported, as its library is spelled there: `kl.Dense` is `keras.layers.Dense`."""
    if isinstance(ref.node, ast.Attribute):
        owner = imported_name(ref.at(ref.node.value), depth)
        return f"{owner}.{ref.word}" if owner else ""
    if isinstance(ref.node, ast.alias):
        if module := vars(ref.parent.node).get("module"):
            return f"{module}.{ref.node.name}"
        return ref.node.name if ref.node.asname else bound_by(ref.node)
    found = definition(ref) if depth < _DEEPEST else None
    if not found:
        return ""
    passed_on = ""
    if found.value and found.exact and not found.value.is_store:
        passed_on = imported_name(found.value, depth + 1)
    if passed_on or not isinstance(found.target.node, ast.alias):
        return passed_on
    return imported_name(found.target).replace("*", ref.word)
