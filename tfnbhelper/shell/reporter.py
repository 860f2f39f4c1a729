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

if TYPE_CHECKING:
    from tfnbhelper.shell.helper import TFNBHelper

_PANELS_KEPT = 10


class Reporter:
    def __init__(self, helper: TFNBHelper) -> None:
        self._helper, self._shell = helper, helper.shell
        self._panels: deque[Panel] = deque()
        self._cards: list[screen.Card] = []
        self.diagnosis: Diagnosis | None = None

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
        self.diagnosis, self._cards = outcome.diagnosis, []
        for fix in outcome.diagnosis.fixes:
            helper.patches[patch_id(fix.rewrites)] = fix.rewrites
        if show:
            self.show(under_traceback=error is not None and not self._shell.call_pdb)
            with optional():
                self._show_panel(outcome)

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
        pass

    def close(self) -> None:
        while self._panels:
            self._panels.pop().close()
