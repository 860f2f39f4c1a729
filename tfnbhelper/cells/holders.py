"""The other names under which an object, or a part of it, is held when a corrected cell replaces or changes it."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tfnbhelper.cells.state import CODE_KINDS, Names, union
from tfnbhelper.source.acts import acts_of
from tfnbhelper.source.mutation import changed_anyhow, views
from tfnbhelper.source.units import Statement, bound_in
from tfnbhelper.source.writes import writes_of

if TYPE_CHECKING:
    from tfnbhelper.cells.selection import Selection


def follows_the_new_one(selection: Selection, statement: Statement, name: str) -> bool:
    """Whether a statement gives what `name` holds another name, which should go to the object that replaces it."""
    if not isinstance(statement.node, ast.Assign):
        return False
    value = statement.node.value
    return _is_a_view(selection, statement, name, value) or _is_changed_through(selection, statement, name, value)


def _is_a_view(selection: Selection, statement: Statement, name: str, value: ast.expr) -> bool:
    """A layer, an encoder or a `Checkpoint` of it, with nothing of its own."""
    names, history, made = selection.names, selection.revision, statement.effects.binds
    if not made or not all(
        names.contents(holder).parts & names.contents(name).parts
        and history.binder(holder, selection.start) is statement
        for holder in made
    ):
        return False
    members = getattr(value, "elts", None) or getattr(value, "values", None) or [value]
    if any(isinstance(member, ast.Name) for member in members):  # a plain alias is often meant to keep the old one
        return any(history.writers(holder, selection.start)[1:] for holder in made)
    given = union(names.contents(read).state for read in selection.reads(statement) - made)
    if any(names.contents(holder).state - given or _may_have_records(selection, statement, holder) for holder in made):
        return False
    code = selection.reach(statement)
    return not writes_of(code) and all(act.is_change for act, _ in acts_of(code))


def _is_changed_through(selection: Selection, statement: Statement, name: str, value: ast.expr) -> bool:
    if selection.kind(name) in ("symbolic", *CODE_KINDS) or name not in views(value):
        return False
    return any(
        alias in later.effects.changes | changed_anyhow(selection.revision, later) or not selection.kind(alias)
        for alias in statement.effects.binds
        for later in selection.later_users(alias, statement.order)
    )


def _may_have_records(selection: Selection, statement: Statement, holder: str) -> bool:
    """A callback keeps what it saw of a training."""
    since = (s for s in selection.revision.statements_after(statement) if s.order < selection.start and s.started)
    return selection.names.contents(holder).keeps_records and any(
        holder in selection.changes_in_place(s) or selection.trained_by(s) for s in since
    )


def sharing_memory(names: Names, name: str, others: Iterable[str]) -> set[str]:
    """Those through which a name's data can be changed."""
    return {other for other in others if names.contents(other).memory & names.contents(name).memory}


def left_behind(selection: Selection, name: str, parts: frozenset[int]) -> list[str]:
    """The names that will still hold `parts` of the old `name`, and so would save, call or train that one."""
    names = selection.names
    renewed = selection.remade | bound_in(selection.tail)
    found: list[str] = []
    sources = [n for n in sorted(selection.remade | {name}) if names.kind(n) == "symbolic" or names.contents(n).parts]
    for source in sources:
        for statement in (s for s in selection.flow.users(source) if s.started and source in selection.reads(s)):
            for holder in sorted(statement.effects.written - renewed - {name, *found}):
                is_traced = names.kind(holder) == "dataset" and source in statement.effects.late and source == name
                if is_traced or names.contents(holder).parts & parts:
                    found.append(holder)
                    sources.append(holder)
    return found
