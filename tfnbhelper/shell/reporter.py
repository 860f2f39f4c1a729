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


class Reporter:
    def __init__(self, helper: TFNBHelper) -> None:
        self._helper, self._shell = helper, helper.shell
        self._panels: deque[Panel] = deque()
        self._coordinator = Coordinator()
        self._cards: list[screen.Card] = []
        self._trial: Trial | None = None
        self._diagnosis: Diagnosis | None = None

    @property
    def diagnosis(self) -> Diagnosis | None:
        return self._trial.diagnosis if self._trial else self._diagnosis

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
        if self._trial:
            self._trial.cancel()
        self._diagnosis, self._trial, self._cards = outcome.diagnosis, None, []
        self._remember_patches(outcome.diagnosis)
        with optional():
            self._prepare_trial(outcome)
        if show:
            self.show(under_traceback=error is not None and not self._shell.call_pdb)
            with optional():
                self._show_panel(outcome)
        if self._trial and screen.has_front_end(self._shell):
            self._coordinator.submit(self._trial)

    def _remember_patches(self, diagnosis: Diagnosis) -> None:
        for fix in diagnosis.fixes:
            if files := tuple(rewrite for rewrite in fix.rewrites if rewrite.file):
                self._helper.patches[patch_id(files)] = files

    def _prepare_trial(self, outcome: pipeline.Outcome) -> None:
        helper, cards = self._helper, self._cards

        def changed(diagnosis: Diagnosis) -> None:
            self._remember_patches(diagnosis)
            for card in cards:
                card.update(diagnosis)

        limits = Limits(
            helper.trial_seconds,
            helper.trial_memory_mb,
            helper.trial_idle_seconds,
            helper.trial_fork,
            helper.trial_landlock,
        )
        if helper.trial == "off":
            self._diagnosis = outcome.diagnosis.with_note("trials are switched off")
        elif outcome.case.evidence.reload_of:
            self._diagnosis = outcome.diagnosis.with_note("it depends on what this kernel has imported")
        elif job := pack(outcome, limits):
            self._trial = Trial(job, changed, ask=helper.trial == "ask")

    def show(self, under_traceback: bool) -> None:
        if self.diagnosis:
            self._cards.append(screen.Card(self._shell, self.diagnosis, under_traceback))

    def _show_panel(self, outcome: pipeline.Outcome) -> None:
        if screen.is_notebook(self._shell) and (panel := panel_for(outcome.case)):
            self._panels.append(panel)
            screen.show_widget(self._shell, panel.widget)
            if len(self._panels) > _PANELS_KEPT:
                self._panels.popleft().close()

    def let_go(self) -> None:
        """A new error has replaced `sys.last_traceback`, so the old frames must be freed."""
        if self._panels:
            self._panels[-1].freeze()

    def wait(self, permitted: bool, quietly: bool) -> None:
        trial = self._trial
        if not trial:
            return
        if permitted:
            trial.permit()
        self._coordinator.submit(trial)
        with screen.progress("Trying the fixes (interrupt to skip)", hidden=quietly) as tick:
            while trial.busy:
                trial.wait(0.1)
                tick()

    def close(self) -> None:
        if self._trial:
            self._trial.cancel()
        self._coordinator.close()
        while self._panels:
            self._panels.pop().close()
