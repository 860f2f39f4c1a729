"""Following a name back to where it got its value, through the statements that really ran."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tfnbhelper._guard import check_time
from tfnbhelper.source.effects import COMPREHENSIONS, DEFINITIONS, FUNCTIONS, bound_by, parameters
from tfnbhelper.source.refs import Function, Ref, ref_of, witness_of
from tfnbhelper.source.units import SourceText, Statement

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
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, (*FUNCTIONS, *COMPREHENSIONS, ast.ClassDef)):
            pending.extend(ast.iter_child_nodes(node))


def _bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return bound_by(node)
    return node.name if isinstance(node, DEFINITIONS) else None


def _bindings(scope: Ref, name: str) -> list[ast.AST]:
    known = scope.unit.bindings
    if scope.node not in known:
        known[scope.node] = {}
        for node in own_nodes(scope.node):
            if bound := _bound_name(node):
                known[scope.node].setdefault(bound, []).append(node)
    return known[scope.node].get(name, []) + known[scope.node].get("*", [])


def _last_binding(scope: Ref, name: str, before: int | None) -> Ref | None:
    if before == -1 and isinstance(scope.node, DEFINITIONS) and scope.parent.node is scope.unit.tree:
        return scope if scope.node.name == name else None
    bindings, last_function = scope.history.remembered(_bindings_in_order, (scope.node, name), scope, name)
    count = len(bindings) if before is None or before < 0 else bisect_right(bindings, before, key=lambda pair: pair[0])
    place = max(count - 1, last_function)
    return scope.at(bindings[place][1]) if place >= 0 else None


def _bindings_in_order(scope: Ref, name: str) -> tuple[list[tuple[int, ast.AST]], int]:
    """Each with the offset at which it is done, and the place of the last `def`, which counts wherever it stands."""
    found = []
    for target in map(scope.at, reversed(_bindings(scope, name))):
        found.append(((target if hasattr(target.statement.node, "body") else target.statement).span[1], target.node))
    found.sort(key=lambda pair: pair[0])
    return found, max((i for i, (_, node) in enumerate(found) if isinstance(node, ast.FunctionDef)), default=-1)


def _in_statement(ref: Ref, statement: Statement, name: str) -> Ref | None:
    return _last_binding(ref_of(ref.history, statement), name, -1)


def _in_file(ref: Ref, unit: SourceText, name: str, before: int | None = None) -> Ref | None:
    binders = ref.history.remembered(_binders_in, unit, unit).get(name, [])
    count = len(binders) if before is None else bisect_right(binders, before, key=lambda statement: statement.end)
    return _in_statement(ref, binders[count - 1], name) if count else None


def _binders_in(unit: SourceText) -> dict[str, list[Statement]]:
    found: dict[str, list[Statement]] = {}
    for statement in unit.statements:
        for name in statement.effects.binds:
            found.setdefault(name, []).append(statement)
    return found


def local_scope(ref: Ref, name: str) -> Ref | None:
    """The function in which `name` is a local, as seen from `ref`."""
    scope = ref.function
    while scope and isinstance(scope.node, FUNCTIONS):
        if any(p.arg == name for p in parameters(scope.node)) or _bindings(scope, name):
            return scope
        scope = scope.function
    return None


def definition(ref: Ref, name: str | None = None) -> Definition | None:
    """The binding that a use of a name sees."""
    check_time()
    name = name or ref.name
    return ref.history.remembered(_definition, (name, ref.key), ref, name) if name else None


def _definition(ref: Ref, name: str) -> Definition | None:
    for node in ref.unit.ancestors(ref.node):
        for clause in node.generators if isinstance(node, COMPREHENSIONS) else []:
            if ref.at(clause.target).mentions(name) and not ref.at(clause.iter).contains(ref):
                return Definition(ref.at(clause.target), ref.at(clause.iter))
    if scope := local_scope(ref, name):
        if target := _last_binding(scope, name, ref.span[0] if scope == ref.function else None):
            is_parameter = isinstance(scope.node, FUNCTIONS) and any(p.arg == name for p in parameters(scope.node))
            return _doubted(_assigned(target), ref, is_parameter or len(_bindings(scope, name)) > 1)
        found = _passed(scope, name)
        is_closed_over = scope != ref.function and not ref.via and _is_called_twice(scope)
        return replace(found, exact=False) if found and is_closed_over else found
    inside = not ref.function and not isinstance(ref.top.node, ast.ClassDef)
    target = _last_binding(ref.at(ref.top.node), name, ref.span[0]) if inside else None
    if not target and ref.unit.file:
        target = _in_file(ref, ref.unit, name, ref.span[0] if inside else None)
    if not target and (binder := ref.history.binder(name, ref.runs_at)):
        script = ref.history.script_of(binder)
        target = _in_file(ref, script, name) if script else _in_statement(ref, binder, name)
    found = _doubted(_assigned(target, name), ref, _has_rival(target, name)) if target else None
    is_shared = found and ref.history.remembered(_is_set_by_a_function, name, ref, name)
    return replace(found, exact=False) if found and is_shared else found


def _is_set_by_a_function(use: Ref, name: str) -> bool:
    holders = [s for s in use.history.statements_naming(name) if "global " in s.code]
    return any(isinstance(node, ast.Global) and name in node.names for s in holders for node in ast.walk(s.node))


def _is_called_twice(function: Ref) -> bool:
    name = getattr(function.node, "name", "")
    return bool(name) and sum(name in s.effects.calls for s in function.history.statements_naming(name)) > 1


def _has_rival(target: Ref, name: str) -> bool:
    """Whether a global that is bound inside a compound statement is bound anywhere before, too."""
    if target.statement.node is target.top.node:
        return False
    earlier = _in_file(target, target.unit, name, target.top.start) if target.unit.file else None
    earlier_cell = None if target.unit.file else target.history.binder(name, target.top.order)
    return bool(earlier or earlier_cell) or len(_bindings(target.at(target.top.node), name)) > 1


def _may_not_have_run(target: Ref, use: Ref) -> bool:
    """Whether a binding stands in a branch that its use is not in."""
    path = [target.node, *target.unit.ancestors(target.node)]
    for inner, outer in zip(path, path[1:], strict=False):
        if isinstance(outer, (*FUNCTIONS, ast.ClassDef)):
            break
        if isinstance(outer, (ast.If, ast.ExceptHandler, ast.match_case)) and isinstance(inner, ast.stmt):
            block = outer.body if inner in outer.body else vars(outer)["orelse"]
            if not any(target.at(statement).contains(use) for statement in block):
                return True
    return False


def _doubted(found: Definition, use: Ref, has_rival: bool) -> Definition:
    is_of_a_value = isinstance(found.target.node, (ast.Name, ast.Attribute))
    return (
        replace(found, exact=False) if has_rival and is_of_a_value and _may_not_have_run(found.target, use) else found
    )


def _assigned(target: Ref, name: str = "") -> Definition:
    node = target.statement.node
    if isinstance(target.node, ast.alias):
        module = target.history.module(node.module or "") if isinstance(node, ast.ImportFrom) else None
        there = module and _in_file(target, module, name if target.node.name == "*" else target.node.name)
        return Definition(target, there or None, exact=bool(there))
    if target.node is node:
        return Definition(target, target, exact=True)
    path: list[int] = []
    whole = target
    while isinstance(whole.parent.node, (ast.Tuple, ast.List)):
        path.insert(0, whole.parent.items.index(whole))
        whole = whole.parent
    holder = whole.parent
    value = holder.child("value") or holder.child("iter") or holder.child("context_expr")
    if not value or not isinstance(holder.node, (ast.Assign, ast.AnnAssign, ast.NamedExpr)):
        return Definition(target, value)
    for index in path:
        items = (value.items or resolve(value).items) if value else []
        if index >= len(items) or any(isinstance(item.node, ast.Starred) for item in items):
            return Definition(target, value)
        value = items[index]
    return Definition(target, value, exact=True)


def _passed(scope: Ref, name: str) -> Definition | None:
    """The argument that a parameter got."""
    function = scope.node
    assert isinstance(function, FUNCTIONS)
    parameter = next((p for p in parameters(function) if p.arg == name), None)
    if not parameter:
        return None
    call = caller(scope)
    if not call:
        return Definition(scope.at(parameter))
    value = call.bound(parameters_for(scope)).get(name)
    spread = any(isinstance(a.node, ast.Starred) for a in call.args) or any(
        k.arg is None for k in getattr(call.node, "keywords", [])
    )
    if not value and not spread and (default := _defaults(function).get(name)):
        value = scope.at(default)
    return Definition(scope.at(parameter), value, exact=bool(value))


def parameters_for(function: Ref) -> tuple[str, ...]:
    """Those that a call of the user's function fills by position."""
    args = vars(function.node)["args"]
    names = tuple(parameter.arg for parameter in (*args.posonlyargs, *args.args))
    is_method = isinstance(function.parent.node, ast.ClassDef) and names[:1] in (("self",), ("cls",))
    return names[1:] if is_method else names


def _defaults(function: Function) -> dict[str, ast.expr | None]:
    args = function.args
    named = zip(reversed([*args.posonlyargs, *args.args]), reversed(args.defaults), strict=False)
    return {p.arg: d for p, d in (*named, *zip(args.kwonlyargs, args.kw_defaults, strict=True))}


def caller(function: Ref) -> Ref | None:
    """The call that entered a function: the one being followed, or else the latest in the code that ran."""
    for entered, call in reversed(function.via):
        if entered is function.node:
            return call
    name = getattr(function.node, "name", "")
    if name == "__init__":
        name = getattr(function.parent.node, "name", "")
    if not name or name in ("call", "build", "train_step", "test_step") and function.enclosing(ast.ClassDef):
        return None
    history = function.history
    statements = [s for unit in history.cells if name in unit.text for s in unit.statements if s.started]
    in_file = function.unit.statements if function.unit.file else []
    for statement in reversed([*in_file, *statements]):
        if name in statement.effects.calls:
            for call in reversed(ref_of(history, statement).calls(name)):
                if not function.contains(call):
                    return call
    return None


def callee(call: Ref, depth: int = 0) -> Ref | None:
    """The user's own function or class that a call calls, entered through that call."""
    func = call.child("func")
    target = resolve(func, depth + 1) if func else None
    if not target or not isinstance(target.node, (*FUNCTIONS, ast.ClassDef)):
        return None
    entered = _member(target, "__init__") if isinstance(target.node, ast.ClassDef) else target
    if entered and any(function is entered.node for function, _ in call.via):
        return None  # recursion
    return replace(target, via=(*call.via, (entered.node, call)) if entered else call.via)


def returned(function: Ref) -> list[Ref]:
    if isinstance(function.node, ast.Lambda):
        return [function.at(function.node.body)]
    values = [n.value for n in own_nodes(function.node) if isinstance(n, (ast.Return, ast.Yield)) and n.value]
    return sorted((function.at(value) for value in values), key=lambda ref: ref.span)


def _member(owner: Ref, name: str) -> Ref | None:
    """What a class gives the attribute `name`: on `self`, or in its body. Of several, none."""
    stores = [
        t for t in owner.walk(ast.Attribute) if t.is_store and t.last_identifier == name and t.text == f"self.{name}"
    ]
    given = [found for found in map(_assigned, stores) if not (found.value and found.value.text == "None")]
    if given:
        return (
            given[0].value
            if len(given) == 1 and given[0].exact and not _may_not_have_run(given[0].target, owner)
            else None
        )
    bound = _last_binding(owner, name, None)
    return _assigned(bound).value if bound and not owner.calls("setattr", "update") else None


def _own_member(owner: Ref, name: str) -> Ref | None:
    """`self.name` inside a class, unless a subclass gives it another value."""
    base = vars(owner.node)["name"]
    heirs = [ref_of(owner.history, s) for s in (*owner.history.statements_naming(base), *owner.unit.statements)]
    heirs = [heir for heir in heirs if any(parent.last_identifier == base for parent in heir.children("bases"))]
    return None if any(_member(heir, name) for heir in heirs) else _member(owner, name)


def _entry(container: Ref, key: object, depth: int) -> Ref | None:
    """The expression that a display, a `dict(…)` or an object's constructor gives for a key or attribute."""
    if isinstance(container.node, ast.Dict):
        pairs = reversed([*zip(container.node.keys, container.node.values, strict=True)])
        last = next((pair for pair in pairs if not pair[0] or container.at(pair[0]).literal == key), (None, None))
        return container.at(last[1]) if last[0] and last[1] and key is not None else None  # not past a **spread
    if isinstance(key, int):
        items = [] if any(isinstance(item.node, ast.Starred) for item in container.items) else container.items
        return items[key] if -len(items) <= key < len(items) else None
    if not isinstance(key, str):
        return None
    if isinstance(container.node, ast.ClassDef):
        return _member(container, key)
    if container.is_call:
        owner = callee(container, depth)
        if owner and isinstance(owner.node, ast.ClassDef) and _last_binding(owner, "__init__", None):
            return _member(owner, key)
        if owner or container.last_identifier in ("dict", "SimpleNamespace", "Namespace"):
            by_default = owner and not container.args and len(container.keywords) == len(container.children("keywords"))
            return container.arg(None, key) or (_member(owner, key) if owner and by_default else None)
    return None


def _stores(statement: Ref) -> list[str]:
    targets = [*statement.children("targets"), *filter(None, [statement.child("target")])]
    return [ast.unparse(target.node) for target in targets]


def _rearranges(statement: Ref, owner: Ref) -> bool:
    """Whether a statement may change any entry of a container."""
    slots = [t.child("slice") for t in statement.children("targets") if t.text.startswith(f"{owner.text}[")]
    call = statement.child("value") if isinstance(statement.node, ast.Expr) else None
    changed = call and (
        call.arg(0)
        if call.last_identifier == "setattr"
        else call.receiver
        if call.last_identifier in _REARRANGING
        else None
    )
    return any(slot and slot.literal is None for slot in slots) or bool(changed and changed.mentions(owner.text))


def _entry_changes(holder: Ref, use: Ref) -> list[ast.AST]:
    """The statements under `holder` that may change an entry of what `use` names."""
    return [
        statement.node
        for statement in holder.walk(ast.Assign, ast.AugAssign, ast.Expr)
        if _rearranges(statement, use)
        or any(s.startswith((use.text + ".", use.text + "[")) for s in _stores(statement))
    ]


def _entry_changers(use: Ref) -> list[Statement]:
    return [s for s in use.history.statements_naming(use.text) if _entry_changes(ref_of(use.history, s), use)]


def _since_bound(use: Ref) -> Iterator[Ref]:
    """The statements of cells that may change an entry of a global, from this use back to its binding."""
    history, moment = use.history, use.runs_at
    binder, changers = history.binder(use.text, moment), history.remembered(_entry_changers, use.text, use)
    for place in reversed(range(bisect_left(changers, moment, key=lambda statement: statement.order))):
        s = changers[place]
        if not binder or s.order < binder.order:
            return
        if not isinstance(s.node, DEFINITIONS) and (history.left_its_mark(s) or s.unit is use.unit):
            yield ref_of(history, s)


def _last_change(entry: Ref, owner: Ref, depth: int) -> tuple[Ref, bool] | None:
    """The last statement that may have changed `config["key"]` or `config.key`, and whether it surely set it."""
    key = ast.unparse(entry.node).removeprefix(ast.unparse(owner.node))
    for link in (link for link in aliases(owner, depth + 1) if link.name and link.name != "self"):
        scope = local_scope(link, link.text)
        statements = (
            holder.at(node)
            for holder in ([scope] if scope else _since_bound(link))
            for node in link.history.remembered(_entry_changes, (holder.node, link.text), holder, link)[::-1]
        )
        for statement in (s for s in statements if not scope or s.span[1] <= link.span[0]):
            if link.text + key in _stores(statement):
                return statement, isinstance(statement.node, ast.Assign) and not _may_not_have_run(statement, link)
            if _rearranges(statement, link):
                return statement, False
    return None


def step_back(ref: Ref, depth: int = 0) -> Ref | None:
    """The expression that `ref` merely stands for: an alias, a parameter, a setting or a call's one result."""
    if depth > _DEEPEST // 2:  # the answer may be cut short, so it must not be kept
        return _step_back(ref, depth)
    return ref.history.remembered(_step_back, ref.key, ref, depth)


def _step_back(ref: Ref, depth: int) -> Ref | None:
    guess, witness = _guessed_step(ref, depth), witness_of(ref)
    return witness.stands_for(ref, guess) if witness else guess


def _guessed_step(ref: Ref, depth: int) -> Ref | None:
    if ref.name:
        found = definition(ref)
        return found.value if found and found.exact and found.value != ref else None
    if ref.is_call:
        if ref.last_identifier == "function" and ref.args and dotted_name(ref).startswith("tensorflow."):
            return ref.args[0]
        function = callee(ref, depth)
        results = returned(function) if function and isinstance(function.node, FUNCTIONS) else []
        return results[0] if len(results) == 1 and isinstance(results[0].parent.node, ast.Return) else None
    owner = ref.child("value")
    if not owner or not isinstance(ref.node, (ast.Attribute, ast.Subscript)):
        return None
    if change := _last_change(ref, owner, depth):
        return change[0].child("value") if change[1] else None
    if isinstance(ref.node, ast.Subscript):
        return _entry(resolve(owner, depth + 1), ref.at(ref.node.slice).literal, depth)
    if owner.name == "self" and (holder := ref.enclosing(ast.ClassDef)):
        return _own_member(holder, ref.last_identifier)
    if module := ref.history.module(dotted_name(owner)):
        target = _in_file(ref, module, ref.last_identifier)
        return _assigned(target).value if target else None
    return _entry(resolve(owner, depth + 1), ref.last_identifier, depth)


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


def dotted_name(ref: Ref) -> str:
    """The full name of something imported, whatever its alias: `kl.Dense` is `keras.layers.Dense`."""
    if ref.is_call:
        ref = ref.child("func") or ref
    if isinstance(ref.node, ast.Attribute):
        owner = "" if isinstance(ref.node.value, ast.Call) else dotted_name(ref.at(ref.node.value))
        return f"{owner}.{ref.last_identifier}" if owner else ""
    found = definition(ref)
    if not found or not isinstance(alias := found.target.node, ast.alias):
        return ""
    statement = found.target.statement.node
    if isinstance(statement, ast.ImportFrom):
        return f"{statement.module}.{ref.name if alias.name == '*' else alias.name}"
    return alias.name if alias.asname else bound_by(alias)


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
    passed_on = imported_name(found.value, depth + 1) if found.value and found.exact else ""
    if passed_on or not isinstance(found.target.node, ast.alias):
        return passed_on
    return imported_name(found.target).replace("*", ref.word)
