"""Which statements bring the kernel's state about again, and which variables travel by value instead."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Collection, Iterable

from tfnbhelper.cells.revision import Revision
from tfnbhelper.cells.state import Names
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.effects import last_word
from tfnbhelper.source.history import END, History
from tfnbhelper.source.units import Order, Statement

_SETTINGS = (
    *("disable_eager_execution", "disable_v2_behavior", "enable_eager_execution", "run_functions_eagerly"),
    *("set_global_policy", "set_dtype_policy", "set_floatx", "set_image_data_format", "enable_numpy_behavior"),
    *("reset_default_graph", "register_keras_serializable", "get_custom_objects", "enable_unsafe_deserialization"),
    *("set_random_seed", "set_seed"),
)
_SETTING = re.compile("|".join(_SETTINGS))
_IMPORT_SECONDS = 20
_SECONDS_FROM_SOURCE = 4
_STATEFUL = ("model", "layer", "optimizer", "tf.function")


class ReplayPlan:
    """The history's last cell may be a fix: what it needs is planned, and it is not itself replayed.

    A `traced` plan makes the first and last use of every model, whose traces change the error of a later use.
    """

    def __init__(
        self, history: History, failing: Statement, names: Names, by_value: Collection[str], traced: bool = False
    ) -> None:
        self._traced = traced
        self._history, self._failing, self._kind, self._by_value = history, failing, names.kind, by_value
        self._flow, self._holds_work = Dataflow(history), names.holds_work
        self._seen: set[tuple[str, Order]] = set()
        self._written: set[tuple[str, Statement]] = set()
        self._changes_until: dict[tuple[str, Statement | None], Order] = {}
        self._unsupplied: list[Statement] = []  # a notebook's chain of uses may be longer than the stack
        self._fix_index = len(history.cells)
        self._past = history
        self._ran = history.original if isinstance(history, Revision) else history
        self.statements: set[Statement] = set()
        self.values: dict[str, Order] = {}  # each is set just after the statement that last wrote it
        self.names: set[str] = set()

    def cover(self, fix: list[Statement], past: History) -> ReplayPlan:
        """`past` is the history without the fix."""
        self._past, self._ran, self._fix_index = past, past, len(past.cells)
        return self._complete([self._failing, *fix])

    def including(self, statements: list[Statement]) -> ReplayPlan:
        """For statements of the history itself, which are then replayed too."""
        self.statements.update(statements)
        return self._complete(statements)

    def _complete(self, statements: list[Statement]) -> ReplayPlan:
        for unit in self._past.cells:
            for statement in unit.statements if _SETTING.search(unit.text) else []:
                if _is_setting(statement) and statement.order < self._failing.order:
                    self._replay(statement)
        self._unsupplied += statements
        size = -1
        while size != len(self.statements) or self._unsupplied:
            while self._unsupplied:
                self._supply(self._unsupplied.pop())
            size = len(self.statements)
            for name in [name for name in self.names if self._kind(name) in _STATEFUL]:
                self._first_use(name)
        return self

    def steps(self) -> list[Statement | str]:
        timed: list[tuple[Order, int, Statement | str]] = [(s.order, 0, s) for s in self.statements]
        timed += [(order, 1, name) for name, order in self.values.items()]
        return [step for _, _, step in sorted(timed, key=lambda entry: entry[:2])]

    def _replay(self, statement: Statement) -> None:
        if statement not in self.statements:
            self.statements.add(statement)
            self._unsupplied.append(statement)

    def _supply(self, statement: Statement) -> None:
        now = self._flow.reads(statement)
        for name in now:
            self._need(name, statement.order)
        at_end = self._failing.order if statement.order <= self._failing.order else statement.order
        for name in (self._flow.reads(statement, late=True) | statement.effects.late) - now:
            self._need(name, at_end)
        if "-i" in statement.magic and (script := self._history.script_of(statement)):
            for name in {n for inner in script.statements for n in inner.effects.reads | inner.effects.late}:
                self._need(name, statement.order)

    def _need(self, name: str, when: Order) -> None:
        if (name, when) in self._seen:
            return
        self._seen.add((name, when))
        binder = self._history.binder(name, when)
        if binder and binder.order[0] >= self._fix_index:
            return
        self.names.add(name)
        when = min(when, (*self._failing.order[:2], -sys.maxsize))  # ahead of any line put in before it
        latest = next(self._past.latest_first(name, when, binding=False), None)
        if name in self._by_value and not (latest and self._ran.overwritten(name, when)):
            self.values[name] = latest.order if latest else (-1, 0, 0)
            return
        binder = self._past.binder(name, when)
        since = self._changes_until.get((name, binder), (binder or latest or self._failing).order)
        self._changes_until[name, binder] = max(since, (*when[:2], when[2] - 1))
        if latest and self._kind(name) not in (*_STATEFUL, "module"):
            for user in self._flow.users_between(name, since, when):
                if user.finished and name in self._flow.changes_in_place(user):
                    self._replay(user)
        for writer in self._past.unseen_writers(name, when, self._written):
            only_trains = name not in self._past.binds(writer) and "fit" in writer.effects.calls
            if not (only_trains and self._kind(name) == "model"):
                self._replay(writer)
            elif not self._by_value:  # the steps that made the training data may be what other data lacks
                self._unsupplied.append(writer)

    def _first_use(self, name: str) -> None:
        """A first call builds or traces an object. One step of it stands in for all the training since."""
        binder = self._past.binder(name, END)
        if not binder or (self._kind(name) == "model" and self._has_input(binder) and not self._traced):
            return
        holders = {name}
        for user in sorted(self._flow.users(name), key=lambda s: s.order):
            if self._kind(name) == "optimizer" and user.order > binder.order:
                holders |= {n for n in user.effects.writes if self._kind(n) == "model"}
        users = sorted({s for holder in holders for s in self._flow.users(holder)}, key=lambda s: s.order)
        used = [user for user in users if self._builds(user, name, holders) and binder.order < user.order]
        finished = next((index for index, user in enumerate(used) if user.finished), len(used))
        for user in used[: finished + 1] + used[-1:] * self._traced:
            self._replay(user)

    def _builds(self, user: Statement, name: str, holders: set[str]) -> bool:
        # Training that was stopped, or that failed later on, has built its model all the same.
        got_far = user.finished or (user.started and self._holds_work(name))
        calls = name in user.effects.calls or bool(user.effects.calls & {"predict", "evaluate"})
        uses = holders & self._flow.reads(user) and not isinstance(user.node, (ast.FunctionDef, ast.ClassDef))
        ran = got_far and user.order < self._failing.order
        return bool(ran and uses and (self._flow.trains(user) or (calls and self._kind(name) != "optimizer")))

    def _has_input(self, binder: Statement) -> bool:
        name = next(iter(binder.effects.binds), "")
        made_by = self._flow.slice([s for s in self._past.writers(name) if not s.effects.trains])
        return any(re.search(r"\bInput\w*\(|input_(shape|dim)\s*=|load_model\(", s.code) for s in made_by)


def seconds_of(history: History, statements: Iterable[Statement]) -> float:
    """How long the kernel took over the cells of some statements. Training and imports are left out."""
    cells = {history.cells[s.order[0]] for s in statements if s.effects.calls and not hasattr(s.node, "decorator_list")}
    telling = [unit for unit in cells if not any(s.effects.trains for s in unit.statements)]
    return sum(max(unit.seconds - _IMPORT_SECONDS * ("import " in unit.text), 0) for unit in telling)


def is_quick(history: History, statements: Iterable[Statement]) -> bool:
    """Whether data can be made again from its source, so that its steps are seen too."""
    return seconds_of(history, statements) <= _SECONDS_FROM_SOURCE


def _is_setting(statement: Statement) -> bool:
    node = statement.node
    if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
        return any(last_word(decorator) in _SETTINGS for decorator in node.decorator_list)
    simple = isinstance(node, (ast.Expr, ast.Assign))
    return simple and statement.finished and any(word.endswith(_SETTINGS) for word in statement.effects.calls)
