"""Runs the notebook with an edit made, as cheaply as still shows the fault."""

from __future__ import annotations

from collections.abc import Sequence

from tfnbhelper.cells.planning import revised
from tfnbhelper.cells.revision import CannotBuild, Revision
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.pipeline import Screening
from tfnbhelper.source.units import Statement
from tfnbhelper.trial import memory
from tfnbhelper.trial.confinement.vetting import unvetted
from tfnbhelper.trial.earlier import is_superseded, reached_by_edits
from tfnbhelper.trial.replay_plan import ReplayPlan, seconds_of
from tfnbhelper.trial.worker.bounds import BOUNDS, Depth
from tfnbhelper.trial.worker.meaning import MEANING
from tfnbhelper.trial.worker.replaying import Replayer, is_out_of_memory
from tfnbhelper.trial.worker.watching import Watcher

_SHARE_OF_TIME = 0.55
_SHARE_OF_MEMORY = 0.7  # an edit that makes something huge must fail alone, and not end the whole search
_SLOW_SECONDS = 8


class Screen:
    def __init__(self, replayer: Replayer) -> None:
        self._replayer, self._job = replayer, replayer.job
        self._past = replayer.job.history()
        self._failing = replayer.job.failing_in(self._past)
        self._depth: Depth | None = None
        self._seconds = 0.0  # of the longest run so far, as a share of the limit
        self.was_used = False

    def __call__(self, recipe: FixPlan) -> Screening:
        self.was_used = True
        if not recipe.edits or not recipe.in_place:
            return "holds"  # it mends the kernel and not the code, which only its trial can judge
        before = self._replayer.share_of_time_used
        if before + self._seconds > _SHARE_OF_TIME:
            return "late"
        depths: tuple[Depth, ...] = ("one step", "eager", "graph")
        self._depth = self._depth or next(
            (d for d in depths[:-1] if self._run((), d) in ("fails", "too large")), "graph"
        )
        before = self._replayer.share_of_time_used
        outcome = self._run(recipe.edits, self._depth, may_drop=bool(recipe.consequence))
        self._seconds = max(self._seconds, self._replayer.share_of_time_used - before)
        return outcome

    def _plan(self, source: Revision, current_only: bool) -> tuple[ReplayPlan, list[Statement]]:
        cell = source.statements(source.cells[self._failing.order[0]])
        start = (*self._failing.order[:2], -len(cell))
        tail = [statement for statement in cell if statement.order >= start]
        due, changed = reached_by_edits(source, start)
        due = [s for s in due if not (current_only and self._is_superseded(s))]
        plan = ReplayPlan(source, self._failing, self._job.state.names, self._job.parcels.keys() - changed)
        return plan.including([*due, *tail]), tail

    def _is_superseded(self, statement: Statement) -> bool:
        return is_superseded(self._past, statement, self._failing.order, self._job.state.names)

    def _run(
        self, edits: Sequence[Edit], depth: Depth, may_drop: bool = False, current_only: bool = False
    ) -> Screening:
        try:
            source = revised(self._past, edits)
        except CannotBuild:
            return "fails"
        plan, tail = self._plan(source, current_only)
        is_safe = self._job.may_run_anything or not unvetted(source, plan.statements)
        if not is_safe or seconds_of(source, plan.statements - {*tail}) > _SLOW_SECONDS:
            return "fails"
        session = self._replayer.session
        session.empty()
        session.watched = {
            new: Watcher(source, new, may_drop, self._past) for new in source.edited.values() if not new.file
        }
        MEANING.begin()
        room = int(_SHARE_OF_MEMORY * min(self._job.limits.memory_mb << 20, memory.available()))
        overlay = self._replayer.guards.overlay
        with overlay.apart(), session.files_rewritten(source.rewrites), BOUNDS.at_depth(depth), memory.capped(room):
            stopped = self._replayer.replay(plan, source, required=tail)
        if stopped and is_out_of_memory(stopped[1]):
            return "too large"
        if MEANING.objection or (MEANING.on_one_sample and edits):
            return "fails"
        if not stopped:
            return "further" if current_only else "holds"
        if not current_only and stopped[0] not in tail and self._is_superseded(stopped[0]):
            return self._run(edits, depth, may_drop, current_only=True)
        return "further" if stopped[0].order[:2] > self._failing.order[:2] else "fails"
