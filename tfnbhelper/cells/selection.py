"""Chooses the statements that a corrected cell must run, in the kernel as the failure left it."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable
from functools import cached_property

from tfnbhelper.cells.holders import can_bind_anew
from tfnbhelper.cells.reloading import is_affected_by_edit
from tfnbhelper.cells.revision import CannotBuild, Revision
from tfnbhelper.cells.state import DATA_KINDS, KernelState
from tfnbhelper.source.dataflow import Dataflow, last_change_in_place
from tfnbhelper.source.effects import DEFINITIONS, IMPORTS
from tfnbhelper.source.mutation import changed_anyhow, views
from tfnbhelper.source.reach import reach
from tfnbhelper.source.units import Order, Statement

_CODE_KINDS = ("function", "class", "module")
_OF_THE_OPTIMIZER = re.compile(r"\.(optimizer|learning_rate|lr)\b")
_ACCUMULATING_KINDS = ("array", "table", "list")


class Selection:
    """`dirty` statements give new values; the other chosen ones only bring back values they gave before.

    `settled` ones do not run again, because the cell mends what they made in another way. Finished training is
    repeated only for the names in `retrained`, and loading for those in `reloaded`. With None, all of both are.
    """

    def __init__(
        self,
        revision: Revision,
        failing: Statement,
        state: KernelState,
        settled: Collection[Statement] = (),
        retrained: Collection[str] | None = None,
        reloaded: Collection[str] = (),
    ) -> None:
        self.revision, self.failing, self.state = revision, failing, state
        self.flow = Dataflow(revision)
        self.settled, self._retrained, self._reloaded = settled, retrained, reloaded
        self._names, self._kind = state.names, state.names.kind
        cell = revision.statements(revision.cells[failing.unit.index])
        self.start: Order = (*failing.position, -len(cell))
        self.tail = [s for s in cell if s.order >= self.start]
        self.chosen: set[Statement] = set(self.tail)
        self.dirty: set[Statement] = set()
        self._unfollowed: list[Statement] = []
        self._followed_from: dict[tuple[str, bool, Order], Order] = {}
        self._reused_at: dict[str, list[Order]] = {}
        self._refreshed: set[tuple[str, Statement]] = set()
        self.needed = self.flow.slice([*self.tail, *(s for s in revision.changed if not s.unit.file)])

    def choose(self, seeds: Iterable[Statement], again: Iterable[str]) -> None:
        """`seeds` run because they changed, and the names in `again` must get new objects."""
        for statement in seeds:
            self._add(statement, dirty=True)
        for name in {*again, *self.state.broken}:
            self._remake(name)
        for statement in self.revision.removed:
            if not statement.unit.file and statement.order < self.start:
                self._undo(statement)
        size = -1
        while size != len(self.chosen) + len(self.dirty):
            size = len(self.chosen) + len(self.dirty)
            self._unfollowed = sorted(self.chosen, reverse=True)
            while self._unfollowed:
                statement = self._unfollowed.pop()
                self._refresh_inputs(statement)
                if statement.order < self.start:
                    self._follow_outputs(statement)
            self._renew_traces()

    @cached_property
    def repeated(self) -> list[Statement]:
        """The chosen statements ahead of the failing one, in order."""
        return sorted(s for s in self.chosen if s.order < self.start)

    @cached_property
    def remade(self) -> set[str]:
        """The names that the cell binds again ahead of the failing statement."""
        imports = {s for s in self.repeated if isinstance(s.node, IMPORTS)}
        reloaded = {name for s in imports & self.dirty for name in s.effects.binds if self._names.holds_weights(name)}
        return reloaded | {name for s in self.repeated if s not in imports for name in self.bound_by(s)}

    def bound_by(self, statement: Statement) -> set[str]:
        """Also by `global`, in the functions that it calls."""
        return self.revision.binds(statement) | self.flow.bound_through_calls(statement)

    def trained_by(self, statement: Statement) -> set[str]:
        """The names whose weights a statement may train. A scaler's `fit` trains none."""
        if not self.flow.trains(statement) and not self._trained_as_it_was(statement):
            return set()
        used = self.flow.reads(statement, late=True) | self.revision.binds(statement)
        return {name for name in used if self._names.holds_weights(name)}

    def _trained_as_it_was(self, statement: Statement) -> bool:
        """An edit must not hide that a statement trains."""
        old = self.revision.replaced(statement) or statement
        return old not in self.revision.changed and Dataflow(self.revision.original).trains(old)

    def gives_weights(self, statement: Statement) -> bool:
        """Whether a statement trains or loads weights, and carrying them over can stand in for it."""
        only_loads = isinstance(statement.node, ast.Expr) and reach(self.revision, statement).loads_weights
        return only_loads or bool(self.trained_by(statement))

    def changes_in_place(self, statement: Statement) -> set[str]:
        """Through a helper or an alias. A number that a helper adds to stays as it was."""
        changed = self.flow.changes_in_place(statement)
        immutable = {name for name in changed if self._kind(name) in ("number", "text", "tensor", "tuple", "module")}
        return (
            (changed - immutable)
            | self.flow.changes_through_calls(statement)
            | self.flow.bound_through_calls(statement)
        )

    def _add(self, statement: Statement, dirty: bool = False) -> None:
        is_new = statement not in (self.dirty if dirty else self.chosen)
        if is_new and statement not in self.settled:
            self._unfollowed.append(statement)
            self.chosen.add(statement)
            for outdated in ("repeated", "remade"):
                vars(self).pop(outdated, None)
            if dirty:
                self.dirty.add(statement)

    def _remake(self, name: str) -> None:
        if binder := self.revision.binder(name, self.start):
            self._add(binder, dirty=True)

    def _undo(self, removed: Statement) -> None:
        """A statement that ran and is now gone leaves values that must be made again without it."""
        place = (*removed.position, 1)
        refitted = {name for name in removed.effects.tunes if self._kind(name) == "other"}  # a scaler or an encoder
        for name in removed.effects.binds | removed.effects.grows | refitted:
            writers = self.revision.writers(name, place)
            if not any(writer in self.revision.changed for writer in writers):
                for writer in writers:
                    self._add(writer)
                self._add_dependents(name, place, dirty=True)

    def _is_overwritten(self, name: str, since: Order) -> bool:
        if self.revision.original.overwritten(name, since):
            return True
        if self._kind(name) not in _ACCUMULATING_KINDS:
            return False
        last = last_change_in_place(self.revision.original, name)
        return last is not None and last.order >= since

    def _refresh_inputs(self, statement: Statement) -> None:
        for name in self.flow.reads(statement):
            if self._kind(name) == "module" or not self._is_overwritten(name, statement.order):
                continue
            if not self.revision.binder(name, statement.order) and name in statement.effects.writes:
                raise CannotBuild(f"{name} was changed, and the code that made it is not known")
            for writer in self.revision.unseen_writers(name, statement.order, self._refreshed):
                if not self.gives_weights(writer) or self._must_retrain(writer, name):
                    self._add(writer, dirty=self._kind(name) in ("model", "layer", "variable"))

    def _follow_outputs(self, statement: Statement) -> None:
        dirty = statement in self.dirty
        for name in self.bound_by(statement) | statement.effects.grows:
            if not dirty and isinstance(statement.node, IMPORTS):
                continue
            if self._kind(name) == "module" and not isinstance(statement.node, IMPORTS):
                continue
            self._add_dependents(name, statement.order, dirty)
        if self.gives_weights(statement) or isinstance(statement.node, DEFINITIONS):
            return
        set_up = statement.effects.tunes | self.changes_in_place(statement)
        if "compile" in reach(self.revision, statement).words:
            set_up |= set(filter(self._names.holds_weights, self.flow.reads(statement)))
        for name in set_up - self.revision.binds(statement):
            self._set_again(statement, name)

    def _later_users(self, name: str, since: Order, until: Order | None = None) -> list[Statement]:
        return [s for s in self.flow.users_between(name, since, until or self.start) if self.revision.left_its_mark(s)]

    def _set_again(self, statement: Statement, name: str) -> None:
        """A setting that runs again must not win over a later one, as `compile` would over a rate set by hand."""
        code = reach(self.revision, statement)
        new_optimizer = "compile" in code.words and not self._has_its_old_optimizer(statement)
        for later in self._later_users(name, statement.order) if code.settings else ():
            if self.gives_weights(later) or isinstance(later.node, DEFINITIONS):
                continue
            if new_optimizer and self._sets_the_optimizer(later, name):
                self._add(later)
            elif name in later.effects.tunes | self.changes_in_place(later):
                if code.settings & reach(self.revision, later).settings:
                    self._add(later)

    def _has_its_old_optimizer(self, statement: Statement) -> bool:
        named = [name for name in self.flow.reads(statement) if self._kind(name) == "optimizer"]
        return bool(_OF_THE_OPTIMIZER.search(statement.code) or (named and not set(named) & self.remade))

    def _sets_the_optimizer(self, statement: Statement, model: str) -> bool:
        """Or gives it another name, under which it is then set."""
        if model not in self.flow.reads(statement):
            return False
        code = reach(self.revision, statement)
        if not any(_OF_THE_OPTIMIZER.search(scope.text) for scope in code.scopes):
            return False
        is_changed = code.sets_a_rate or model in statement.effects.tunes | self.changes_in_place(statement)
        return is_changed or can_bind_anew(self, statement, model) or self._is_changed_through(statement, model)

    def _must_retrain(self, training: Statement, name: str) -> bool:
        """Carried weights stand in for training, but not for a statement that also makes what they go into."""
        makes = name in self.revision.binds(training) | training.effects.grows
        paths = [holding.path for holding in self._names.holdings(name)]
        attaches = any(f".{word}" in path for word in reach(self.revision, training).stored for path in paths)
        wanted = self._retrained if self.trained_by(training) else self._reloaded
        return makes or attaches or self._retrained is None or name in (wanted or ())

    def can_put_back(self, name: str) -> bool:
        """Whether the cell can set a name's value aside while it needs the name for an earlier one."""
        is_plain = self._kind(name) in (*DATA_KINDS, "other") and not self._names.holds_weights(name)
        return is_plain and self._retrained is not None

    def _next_use_of_name(self, name: str, since: Order) -> Order:
        """Where a name is next given to a value that owes nothing to the one before."""
        if not self.can_put_back(name):
            return self.start
        if name not in self._reused_at:
            assigning = [s for s in self._later_users(name, (-1, 0, 0)) if isinstance(s.node, ast.Assign)]
            self._reused_at[name] = [s.order for s in assigning if name in s.effects.binds - self.flow.reads(s)]
        later = bisect_right(self._reused_at[name], since)
        return next(iter(self._reused_at[name][later : later + 1]), self.start)

    def _add_dependents(self, name: str, since: Order, dirty: bool) -> None:
        end = self._next_use_of_name(name, since)
        followed = self._followed_from.get((name, dirty, end), end)
        self._followed_from[name, dirty, end] = min(since, followed)
        until = min(end, (*followed[:2], followed[2] + 1))  # the users after it have been looked at
        for later in self._later_users(name, since, until):
            needed = later in self.needed
            if self.gives_weights(later) and (self.trained_by(later) or self._names.holds_weights(name)):
                if needed and self._feels(later, name, dirty):
                    self._add(later, dirty)
            elif name in (later.effects.writes - later.effects.scratch) | self.changes_in_place(later):
                # Whatever changed the name after it was made has to change it again.
                if not isinstance(later.node, IMPORTS) and (needed or self._kind(name) != "symbolic"):
                    self._add(later, dirty)
            elif name in self.flow.reads(later) and is_affected_by_edit(self.revision, later, name):
                if (needed and dirty) or self._makes_only_data(later, needed) or self._goes_with(later, name):
                    self._add(later, dirty)

    def _goes_with(self, statement: Statement, name: str) -> bool:
        """Whether a statement sets up what a name holds, by whatever way, or gives a part of it a name."""
        code = reach(self.revision, statement)
        sets_up = code.sets_a_rate or code.settings & {"trainable", "adapt", "set_vocabulary", "compile"}
        if sets_up and self._names.contents(name).parts and not statement.effects.made:
            return True
        return can_bind_anew(self, statement, name) or self._is_changed_through(statement, name)

    def _is_changed_through(self, statement: Statement, name: str) -> bool:
        """Whether a statement gives an object, or a part of it, another name, under which it is then changed."""
        if not isinstance(statement.node, ast.Assign) or self._kind(name) in ("symbolic", *_CODE_KINDS):
            return False
        if name not in views(statement.node.value):
            return False
        return any(
            alias in later.effects.changes | changed_anyhow(self.revision, later) or self._kind(alias) == ""
            for alias in statement.effects.binds
            for later in self._later_users(alias, statement.order)
        )

    def _feels(self, training: Statement, name: str, dirty: bool) -> bool:
        """Training runs again for a model that is new, or for new code that builds the model which failed."""
        if self._names.holds_weights(name):
            return self._must_retrain(training, name)
        builds_it = bool(self.revision.binds(training) & self.state.involved)
        return dirty and builds_it and self._kind(name) in (*_CODE_KINDS, "number")

    def _makes_only_data(self, statement: Statement, needed: bool) -> bool:
        """Twins such as a test set follow the fix, though the failing cell does not use them."""
        made = statement.effects.made
        return (
            (needed or isinstance(statement.node, ast.Assign))
            and bool(made)
            and all(self._kind(name) in DATA_KINDS for name in made)
            and not any(map(self._names.holds_weights, made | self.flow.reads(statement, late=True)))
        )

    def _renew_traces(self) -> None:
        """Traces and optimizers hold on to the functions and variables that they first saw."""
        new = {n for s in self.dirty if s.order < self.start for n in self.revision.binds(s)}
        used = {name for s in self.needed | self.chosen for name in self.flow.reads(s, late=True)}
        traced = {n for name in new for s in self.flow.users(name) for n in s.effects.binds}
        used |= {name for name in traced if self._kind(name) == "tf.function" and not self._names.holds_work(name)}
        rebuilt = any(self._kind(name) != "tf.function" and self._names.holds_weights(name) for name in new)
        mended = {name for s in self.settled for name in s.effects.binds}
        for name in used - new:
            kind, binder = self._kind(name), self.revision.binder(name, self.start)
            stale_trace = binder and kind == "tf.function" and self.flow.late_reads(binder) & (new | mended)
            if stale_trace or (kind == "optimizer" and rebuilt and self._names.holds_work(name)):
                self._remake(name)
        new_code = any(self._kind(name) in _CODE_KINDS for name in new)
        for name in self.state.failed_models - new - mended:
            if new_code or name in self.state.never_stepped:
                self._compile_again(name)

    def _compile_again(self, name: str) -> None:
        writers = self.revision.writers(name, self.start)
        compiles = [s for s in writers if name in s.effects.tunes and "compile" in s.effects.calls]
        if compiles and name not in self.revision.binds(compiles[-1]):
            self._add(compiles[-1])
        elif name in self.state.never_stepped and writers and not self.trained_by(writers[0]):
            if all(holding.priming is not None for holding in self._names.holdings(name)):
                self._remake(name)
