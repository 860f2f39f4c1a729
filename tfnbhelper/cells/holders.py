"""The other names that hold a model, or a part of one, when a corrected cell replaces it."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from tfnbhelper.source.acts import acts_of
from tfnbhelper.source.reach import reach
from tfnbhelper.source.units import Statement
from tfnbhelper.source.writes import writes_of

if TYPE_CHECKING:
    from tfnbhelper.cells.selection import Selection


def can_bind_anew(selection: Selection, statement: Statement, name: str) -> bool:
    """Whether a statement only gives a view of what `name` holds: a layer, an encoder or a `Checkpoint` of it."""
    names, node, made = selection.state.names, statement.node, statement.effects.binds
    parts = names.contents(name).parts
    if not parts or not isinstance(node, ast.Assign) or not made:
        return False
    if not all(names.contents(holder).parts & parts and _is_current(selection, statement, holder) for holder in made):
        return False
    if _is_plain_alias(node.value):  # often meant to keep the old one
        return any(selection.revision.writers(holder, selection.start)[1:] for holder in made)
    given = frozenset[int]().union(*(names.contents(read).state for read in selection.flow.reads(statement) - made))
    if any(names.contents(holder).state - given or _may_have_records(selection, statement, holder) for holder in made):
        return False
    code = reach(selection.revision, statement)
    return not writes_of(code) and all(act.is_change for act, _ in acts_of(code))


def _is_current(selection: Selection, statement: Statement, holder: str) -> bool:
    return selection.revision.binder(holder, selection.start) is statement


def _is_plain_alias(value: ast.expr) -> bool:
    inside = getattr(value, "elts", None) or getattr(value, "values", None) or [value]
    return any(isinstance(member, ast.Name) for member in inside)


def _may_have_records(selection: Selection, statement: Statement, holder: str) -> bool:
    """A callback keeps what it saw of a training."""
    if not selection.state.names.contents(holder).keeps_records:
        return False
    between = [s for s in selection.revision.statements_after(statement) if s.order < selection.start and s.started]
    return any(holder in selection.changes_in_place(s) or selection.trained_by(s) for s in between)


def left_behind(selection: Selection, name: str, parts: frozenset[int]) -> list[str]:
    """The names that will still hold `parts` of the old `name`, and so would save, call or train that one."""
    names, flow = selection.state.names, selection.flow
    renewed = selection.remade | {bound for s in selection.tail for bound in s.effects.binds}
    found: list[str] = []
    sources = [source for source in sorted(selection.remade | {name}) if _may_lead_to_weights(selection, source)]
    for source in sources:
        for statement in (s for s in flow.users(source) if s.started and source in flow.reads(s)):
            for holder in sorted(statement.effects.writes - statement.effects.scratch - renewed - {name, *found}):
                is_traced = names.kind(holder) == "dataset" and source in statement.effects.late and source == name
                if is_traced or names.contents(holder).parts & parts:
                    found.append(holder)
                    sources.append(holder)
    return found


def _may_lead_to_weights(selection: Selection, name: str) -> bool:
    return selection.state.names.kind(name) == "symbolic" or bool(selection.state.names.contents(name).parts)
