"""What code does beyond making values. A call counts as an act unless it is known only to compute or to read."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tfnbhelper._walks import first_of
from tfnbhelper.library.calls import first_argument, is_call
from tfnbhelper.library.packages import only_computes
from tfnbhelper.model.message import Message, say
from tfnbhelper.source.effects import FUNCTIONS, GROWING
from tfnbhelper.source.mutation import accumulates
from tfnbhelper.source.origins import definition, import_behind, imported_name, resolve, returned
from tfnbhelper.source.reach import Reach, reach_of, running_nodes
from tfnbhelper.source.refs import Ref
from tfnbhelper.source.writes import writes_of

_ACTING_BUILTINS = {"exec", "eval", "input", "get_ipython", "globals", "__import__", "runfile", "runcell"}
_ACTING_KEYWORDS = {"save_to_dir", "output_stream"}
_HARMLESS_MAGIC = re.compile(r"%(matplotlib|(re)?load_ext|autoreload|aimport|config|tensorflow_version|tfnb|shapes)\b")
_LONGEST_QUOTE = 80
_CALLED_BY_LIBRARIES = re.compile(r"__(?!init__)\w+__|on_\w+|call|build|\w+_step|compute_\w+|update_state|result")


@dataclass(frozen=True)
class Act:
    """A `handle` is an object through which code can act. A `change` of values or of `members` would add up."""

    sort: Literal["command", "call", "change", "members", "handle", "iterator"]
    label: str

    @property
    def is_change(self) -> bool:
        return self.sort in ("change", "members")


def is_called_unnamed(method: str) -> bool:
    return bool(_CALLED_BY_LIBRARIES.fullmatch(method))


def acts_of(code: Reach, is_indirect: bool = False) -> Iterator[tuple[Act, Ref]]:
    """Also those of the functions that the code only mentions, since a library or a list may call them.

    In those a write is an act too. Code that is plainly called has its files named one by one.
    """
    pending = [code]
    seen = set(code.entered)
    for found in pending:
        if found.is_cut_short:
            yield Act("call", placed(found.scopes[0])), found.scopes[0]
        if is_indirect or found is not code:
            for write in writes_of(found):
                call = write.path.enclosing(ast.Call) or write.path
                yield Act("call", placed(call)), call
        functions = [function for function in found.deferred if function.function]
        for ref in _own_code(found):
            if act := _act_of(ref):
                yield act, ref
            functions += _mentioned(ref)
        for function in functions:
            if function.node not in seen:
                pending.append(reach_of(function))
                seen |= pending[-1].entered


def _own_code(code: Reach) -> Iterator[Ref]:
    for scope in code.scopes:
        parts = [scope]
        if scope.node in code.entered:  # without its annotations
            defaults = map(scope.at, scope.signature.defaults)
            parts = [*scope.children("decorator_list"), *defaults, *(scope.children("body") or returned(scope))]
        yield from map(scope.at, running_nodes([part.node for part in parts]))


def _act_of(ref: Ref) -> Act | None:
    if isinstance(ref.node, ast.stmt) and (magic := ref.unit.magic_on(ref.node.lineno)):
        is_followed = ref.is_top_level and ref.history.script_of(ref.top)
        if is_followed or _HARMLESS_MAGIC.match(magic) or hasattr(ref.node, "body"):
            return None
        return Act("command", placed(ref, magic))
    if accumulates(ref):
        return Act("members" if is_call(ref, *GROWING) else "change", "")
    if ref.is_call and (_ACTING_KEYWORDS & ref.keywords.keys() or _is_request(ref)):
        return Act("call", placed(ref))
    if ref.is_whole_name and _may_act(ref):
        return Act("call", placed(_with_call(ref)))
    return None


def _is_request(call: Ref) -> bool:
    """pandas reads from an address as it does from a file."""
    source = first_argument(call) if is_call(call, "read_*") else None
    return bool(source and "://" in resolve(source).text)


def _may_act(ref: Ref) -> bool:
    if ref.name in _ACTING_BUILTINS and not definition(ref):
        return True
    name = imported_name(ref) if import_behind(ref) else ""
    if not name or only_computes(name) or ref.word.isupper():
        return False
    is_own = ref.history.module(name.partition(".")[0]) or ref.history.module(name.rpartition(".")[0])
    return not is_own or (_with_call(ref).is_call and resolve(ref) == ref)


def _mentioned(ref: Ref) -> list[Ref]:
    """The user's function that a name stands for, or those methods of a class that libraries call."""
    if not ref.is_whole_name or _is_only_kept(ref):
        return []
    target = resolve(ref)
    if isinstance(target.node, ast.ClassDef):
        return [m for name, m in target.methods.items() if is_called_unnamed(name) or m.children("decorator_list")]
    return [target] if isinstance(target.node, FUNCTIONS) else []


def _is_only_kept(ref: Ref) -> bool:
    """`stop = Stopper()` at the top of a cell calls none of its methods."""
    return isinstance(ref.statement.node, ast.Assign) and ref.is_top_level and ref.statement.value == ref.parent


def placed(ref: Ref, code: str = "") -> Message:
    line = " ".join((code or ref.text).split())
    quote = line if len(line) <= _LONGEST_QUOTE else line[: _LONGEST_QUOTE - 3] + "..."
    return say("`{code}` ({place})", code=quote, place=ref.unit.place(ref.line))


def came_before(ref: Ref, stack: list[Ref]) -> bool:
    """Whether code may have run before the failure at `stack`, whose outermost place comes first."""
    way = [*(call for _, call in ref.via if call), ref]
    for site in stack:
        loop = site.enclosing(ast.For, ast.While, ast.ListComp, ast.DictComp, ast.GeneratorExp)
        step = first_of(s for s in way if s.unit is site.unit and s.function == site.function)
        if not step or (loop and loop.contains(step) and loop.function == site.function):
            return True
        waits_for_it = step is ref and _with_call(step).span != site.span and _with_call(step).contains(site)
        if step.start >= site.statement.end or waits_for_it:
            return False
        if not (step.contains(site) or site.contains(step)):
            return True
    return True


def _with_call(ref: Ref) -> Ref:
    """`f(x)` for its `f`."""
    return ref.parent if ref.is_called else ref
