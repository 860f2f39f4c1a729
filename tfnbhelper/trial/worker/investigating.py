"""Looks again at a failure with what only the worker may do: read the data, record the replay and screen edits."""

from __future__ import annotations

import re

from tfnbhelper import pipeline
from tfnbhelper.evidence.messages import gist, message_of
from tfnbhelper.provenance.case import Case
from tfnbhelper.trial.job import Result
from tfnbhelper.trial.replay_plan import ReplayPlan, is_quick
from tfnbhelper.trial.worker import records
from tfnbhelper.trial.worker.bounds import BOUNDS, Depth
from tfnbhelper.trial.worker.recorder import RECORDER
from tfnbhelper.trial.worker.replaying import Replayer
from tfnbhelper.trial.worker.screening import Screen

_NOTHING_NEW = Result("untried", "")


def _numbers(message: str) -> list[str]:
    return re.findall(r"(?<![\w:])\d+", gist(message))


class Investigation:
    def __init__(self, replayer: Replayer) -> None:
        self._replayer, self._job = replayer, replayer.job

    def _recorded(self, from_source: bool, converts: bool, depth: Depth) -> Case | None:
        """A recording counts only if it ends in the kernel's failure."""
        replayer = self._replayer
        replayer.session.empty(forget_modules=True)
        replayer.cut.clear()
        replayer.guards.overlay.blocked = ""
        RECORDER.begin(replayer.past, converts)
        try:
            with BOUNDS.at_depth(depth):
                error = replayer.fail_again(() if from_source else self._job.parcels)
        finally:
            RECORDER.end()
        if not isinstance(error, BaseException):
            return None
        drew_other_data = _numbers(message_of(error)) != _numbers(self._job.diagnosis.error_message)
        if from_source and drew_other_data and not BOUNDS.ran_eagerly:
            return None
        for name in self._job.parcels.keys() - replayer.session.namespace.keys():
            replayer.set(name)
        return replayer.case(error, replayer.past, replayer.failing)

    def _watch(self) -> Case | None:
        replayer = self._replayer
        whole = ReplayPlan(replayer.past, replayer.failing, self._job.state.names, ()).including([replayer.failing])
        quick = is_quick(replayer.past, whole.statements - {replayer.failing})
        for from_source, converts in [(True, False)] * quick + [(False, False), (False, True)]:
            if replayer.share_of_time_used < 0.3 and (case := self._recorded(from_source, converts, "graph")):
                in_running_graph = case.op and case.op.live is not None and not case.op.in_dataset
                if in_running_graph and not pipeline.has_requirement(
                    case
                ):  # its frames are gone, and eager code keeps them
                    return self._recorded(from_source, converts, "eager") or self._recorded(
                        from_source, converts, "graph"
                    )
                return case
        return None

    def result(self) -> Result:
        if self._job.searches:
            case = self._watch()
        else:
            error = self._replayer.fail_again(self._job.parcels)
            case = (
                self._replayer.case(error, self._replayer.past, self._replayer.failing)
                if isinstance(error, BaseException)
                else None
            )
        if not case:
            return _NOTHING_NEW
        if self._job.wanted == "batch":
            case.evidence.batch = records.first_batches(case)
        elif self._job.wanted:
            case.evidence.records = records.scan(case, self._job.limits.seconds / 4)
        screen = Screen(self._replayer) if self._job.searches else None
        first = pipeline.FirstCard(
            self._job.diagnosis, self._job.recipes, self._replayer.build, dict(self._replayer.cut.values())
        )
        outcome = pipeline.judge(case, screen, first)
        if not outcome:
            return _NOTHING_NEW
        refutation = "the error stays" if screen and screen.was_used else "it does not fit the data"
        return Result("untried", refutation, rediagnosed=(outcome.diagnosis, outcome.recipes))
