"""Turns a failure into a card, and keeps the latest one."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfnbhelper import pipeline
from tfnbhelper._guard import optional
from tfnbhelper.diagnosis import Diagnosis
from tfnbhelper.display.panel import Panel
from tfnbhelper.shell import screen
from tfnbhelper.shell.frames import panel_for
from tfnbhelper.source.files import patch_id
from tfnbhelper.source.units import Unit
from tfnbhelper.trial.coordinator import Coordinator, Trial
from tfnbhelper.trial.job import Limits
from tfnbhelper.trial.packing import pack

if TYPE_CHECKING:
    from tfnbhelper.shell.helper import TFNBHelper

_PANELS_KEPT = 10


class Report:
    """One diagnosis, with its trial and the cards that show it."""

    def __init__(self, helper: TFNBHelper, outcome: pipeline.Outcome) -> None:
        self._helper, self.diagnosis = helper, outcome.diagnosis
        self._cards: list[screen.Card] = []
        self.trial: Trial | None = None
        with optional():
            self._prepare_trial(outcome)
        self._changed(self.diagnosis)

    def _prepare_trial(self, outcome: pipeline.Outcome) -> None:
        helper = self._helper
        limits = Limits(
            helper.trial_seconds,
            helper.trial_memory_mb,
            helper.trial_idle_seconds,
            helper.trial_fork,
            helper.trial_landlock,
        )
        if helper.trial == "off":
            self.diagnosis = self.diagnosis.with_note("trials are switched off")
        elif outcome.case.evidence.reload_of:
            self.diagnosis = self.diagnosis.with_note("it depends on what this kernel has imported")
        elif job := pack(outcome, limits):
            self.trial = Trial(
                job, self._changed, ask=helper.trial == "ask", watched=screen.has_front_end(helper.shell)
            )
            self.diagnosis = self.trial.diagnosis

    def _changed(self, diagnosis: Diagnosis) -> None:
        self.diagnosis = diagnosis
        for fix in diagnosis.fixes:
            if files := tuple(rewrite for rewrite in fix.rewrites if rewrite.file):
                self._helper.patches[patch_id(files)] = files
        for card in self._cards:
            card.update(diagnosis)

    def show(self, under_traceback: bool = False, commands: bool = True) -> None:
        self._cards.append(screen.Card(self._helper.shell, self.diagnosis, under_traceback, commands))


class Reporter:
    """The first of `reports` is the one that `%tfnb` speaks of."""

    def __init__(self, helper: TFNBHelper) -> None:
        self._helper, self._shell = helper, helper.shell
        self._panels: deque[Panel] = deque()
        self._coordinator = Coordinator()
        self.reports: list[Report] = []

    def report(
        self,
        error: BaseException | None,
        reloads: Sequence[tuple[BaseException, str]],
        cell: Unit | None,
        show: bool = True,
    ) -> None:
        failures = [pipeline.Failure(failure, module, cell) for failure, module in reloads]
        failures += [pipeline.Failure(error, None, cell)] if isinstance(error, Exception) else []
        helper = self._helper
        outcome = pipeline.diagnose(failures, helper.cells.units, self._shell.user_ns, helper.diagnosis_seconds)
        if not outcome:
            return
        self._replace([outcome])
        if show:
            self.reports[0].show(under_traceback=error is not None and not self._shell.call_pdb)
            with optional():
                self._show_panel(outcome)
        self._start_trials()

    def check(self, show: bool) -> list[Report]:
        if not (outcomes := pipeline.check(self._helper.cells.units, self._shell.user_ns)):
            return []
        self._replace(outcomes)
        for report in self.reports if show else []:
            report.show(commands=report is self.reports[0])
        self._start_trials()
        return self.reports

    def _trials(self) -> list[Trial]:
        return [report.trial for report in self.reports if report.trial]

    def _replace(self, outcomes: list[pipeline.Outcome]) -> None:
        for trial in self._trials():
            trial.cancel()
        self.reports = [Report(self._helper, outcome) for outcome in outcomes]

    def _start_trials(self) -> None:
        for trial in self._trials() if screen.has_front_end(self._shell) else []:
            self._coordinator.submit(trial)

    def _show_panel(self, outcome: pipeline.Outcome) -> None:
        if screen.is_notebook(self._shell) and (panel := panel_for(outcome.case)):
            self._panels.append(panel)
            screen.show_widget(self._shell, panel.widget)
            if len(self._panels) > _PANELS_KEPT:
                self._panels.popleft().close()

    def let_go(self) -> None:
        """A new error has replaced `sys.last_traceback`, so the old frames must be freed."""
        for panel in self._panels:
            panel.freeze()

    def wait(self, permitted: bool, quietly: bool) -> None:
        with screen.progress("Trying the fixes (interrupt to skip)", hidden=quietly) as tick:
            for trial in self._trials():
                if permitted:
                    trial.permit()
                self._coordinator.submit(trial)
                while trial.busy:
                    trial.wait(0.1)
                    tick()

    def close(self) -> None:
        self._replace([])
        self._coordinator.close()
        while self._panels:
            self._panels.pop().close()
