"""Brings the kernel's state, and then its failure, about again."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Collection

from tfnbhelper import pipeline
from tfnbhelper.cells.builder import Cell, build
from tfnbhelper.evidence.messages import gist, message_of
from tfnbhelper.evidence.stack import exception_chain
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText, Statement
from tfnbhelper.trial.confinement.guards import Guards
from tfnbhelper.trial.confinement.overlay import Blocked
from tfnbhelper.trial.job import Attempt, Result, signature
from tfnbhelper.trial.replay_plan import ReplayPlan
from tfnbhelper.trial.worker.bounds import BOUNDS
from tfnbhelper.trial.worker.devices import only_on_this_cpu
from tfnbhelper.trial.worker.session import Session


def in_brief(error: BaseException) -> str:
    return f"{type(error).__name__}: {gist(message_of(error))[:120]}"


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or "OOM when" in message_of(error)


def signature_of(error: BaseException | None) -> str:
    return signature(type(error).__name__, message_of(error)) if error else ""


class Replayer:
    """`history` is `past` with the corrected cell, if the attempt has one."""

    def __init__(self, attempt: Attempt, session: Session, guards: Guards) -> None:
        self.attempt, self.job, self.session, self.guards = attempt, attempt.job, session, guards
        self.past = self.job.history()
        self.failing = self.job.failing_in(self.past)
        self.cell = SourceText(attempt.fix.code if attempt.fix else "", len(self.past.cells))
        self.history = History([*self.past.cells, self.cell], starred=self.job.starred)
        self.cut: dict[str, tuple[int, int]] = {}  # the rows kept, and in all, of each variable that was cut down
        self.was_cut_short = False  # a loop or a training of a rehearsed cell
        self.has_whole = not attempt.whole
        self._began = time.monotonic()

    @property
    def share_of_time_used(self) -> float:
        return (time.monotonic() - self._began) / self.job.limits.seconds

    def run(self, statement: Statement, history: History | None = None) -> BaseException | None:
        try:
            self.session.run(statement, history or self.history)
        except BaseException as error:
            return error
        return None

    def obstacle(self, error: BaseException) -> str:
        """Why an error says nothing about the fix, if it does not."""
        blocked = next((link for link in exception_chain(error) if isinstance(link, Blocked)), None)
        if blocked or self.guards.overlay.blocked:
            return str(blocked or self.guards.overlay.blocked)
        message = message_of(error)
        if reason := only_on_this_cpu(message, self.job):
            return reason
        if any(map(self.guards.overlay.exists, re.findall(r"([^\s:;]+); No such file", message))):
            return "it reads from inside a graph a file that exists only in the trial"
        if "Permission denied" in message or isinstance(error, PermissionError):
            return "it changes files or uses the network"
        if is_out_of_memory(error) or isinstance(error, SystemExit) or "opens no window" in message:
            return f"it stopped with {in_brief(error)}"
        missing = getattr(error, "name", None) if isinstance(error, NameError) else None
        return f"{missing} could not be brought into the trial" if self.job.state.names.kind(missing or "") else ""

    def set(self, name: str) -> None:
        parcel = self.job.parcels[name]
        whole = parcel.whole if self.attempt.whole else None
        self.session.set(name, whole or parcel.sample)
        if parcel.rows and not whole:
            self.cut[name] = parcel.rows
        self.has_whole &= not parcel.rows or bool(parcel.whole)

    def replay(
        self, plan: ReplayPlan, history: History | None = None, required: Collection[Statement] = ()
    ) -> tuple[Statement, BaseException] | None:
        """The statement that fails now though it had run, or is `required`, if one does."""
        for step in plan.steps():
            if isinstance(step, str):
                self.set(step)
                continue
            BOUNDS.begin(math.inf if step in required else 0, grace=0 if step.effects.trains else 0.2)
            if (error := self.run(step, history)) and (step.finished or step in required):
                return step, error
        return None

    def untried(self, note: str, hopeless: bool = False) -> Result:
        return Result("untried", note, hopeless=hopeless, needs_whole=bool(self.cut) and self.has_whole)

    def _plan(self, by_value: Collection[str], traced: bool) -> ReplayPlan:
        plan = ReplayPlan(self.history, self.failing, self.job.state.names, by_value, traced)
        return plan.cover(self.cell.statements, self.past)

    def fail_again(self, by_value: Collection[str], traced: bool = False) -> Result | BaseException | None:
        """The error of the failing statement, or the verdict where it cannot be brought about."""
        plan = self._plan(by_value, traced)
        if stopped := self.replay(plan, self.past):
            reason = f"the code before it could not be replayed ({in_brief(stopped[1])})"
            return self.untried(self.obstacle(stopped[1]) or reason)
        BOUNDS.begin(math.inf if self.job.signature else 0)
        error = self.run(self.failing, self.past)
        # Without a graph the same fault has other words.
        if signature_of(error) == self.job.signature or (error and BOUNDS.ran_eagerly and not self.obstacle(error)):
            return error
        if self._plan(by_value, traced=True).statements != plan.statements:
            self.session.empty()
            return self.fail_again(by_value, traced=True)
        reason = self.obstacle(error) if error else ""
        return self.untried(reason or "the error did not come again outside this kernel", hopeless=True)

    def case(self, error: BaseException, history: History, statement: Statement) -> Case:
        case = pipeline.open_case(pipeline.Failure(error), history, self.session.namespace)
        case.failing, case.evidence.has_learned = statement, self.job.has_learned
        return case

    def build(self, recipe: FixPlan, number: int = 1) -> Cell:
        """For the kernel's state and files, not the trial's."""
        with self.guards.overlay.lifted():
            history = History(self.past.cells, starred=self.job.starred)
            return build(history, self.failing, self.job.state, recipe, number)
