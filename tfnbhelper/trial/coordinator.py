"""Runs trials from a thread of the kernel, which therefore never waits for them."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from tfnbhelper._guard import LOG, skipped_on_error
from tfnbhelper.cells.heading import with_consequence
from tfnbhelper.model.diagnosis import TRYING, UNKNOWN, Diagnosis, Fix, Verdict
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.trial.job import Attempt, Job, Result

if TYPE_CHECKING:
    from tfnbhelper.trial.process import Worker

MOST_FAULTS = 3
Run = Callable[[Attempt], Result]


class Trial:
    """The trials of one diagnosis. `changed` hears of every verdict."""

    def __init__(self, job: Job, changed: Callable[[Diagnosis], None], ask: bool, watched: bool) -> None:
        self._job: Job | None = job
        self._changed = changed
        self._recipes = dict(enumerate(job.recipes, start=1))
        self._done = threading.Event()
        self._whole = False
        self._is_investigating = bool(job.wanted or job.searches)
        self.submitted = False
        self.examined = ""  # what the search did, or what stopped it, where it found nothing new
        doubt = job.unvetted and not job.may_run_anything
        self.waiting = bool(ask or doubt)
        reason = f"it uses {job.unvetted}, which this system cannot confine; " if doubt else ""
        note = TRYING if watched else "%tfnb fix starts its trial"
        self.diagnosis = replace(
            job.diagnosis, provisional=(job.searches or job.wanted == "training") and watched and not self.waiting
        ).with_note(f"{reason}run %tfnb try to try it" if self.waiting else note)

    @property
    def busy(self) -> bool:
        return self.submitted and not self._done.is_set()

    @property
    def is_investigating(self) -> bool:
        return self.busy and self._is_investigating

    def is_settled(self, number: int | None) -> bool:
        """Whether the best fix is known, or the verdict on the one with this number."""
        fixes = self.diagnosis.fixes
        if self._is_investigating or not self.busy:
            return not self.busy
        if number is not None:
            return all(fix.trial_note != TRYING for fix in fixes if fix.number == number)
        return any(fix.trial == "passed" and fix.faults == 1 for fix in fixes)

    def wait(self, seconds: float) -> None:
        self._done.wait(seconds)

    def permit(self) -> None:
        if self.waiting and self._job:
            self.waiting = False
            self._publish(self.diagnosis.with_note(TRYING))

    def cancel(self) -> None:
        self._job = None

    def _publish(self, diagnosis: Diagnosis) -> None:
        self.diagnosis = diagnosis
        with skipped_on_error():
            self._changed(diagnosis)

    def _pending(self) -> list[Fix]:
        return sorted((fix for fix in self.diagnosis.fixes if fix.trial_note == TRYING), key=lambda fix: fix.rank)

    def _settle(self, *settled: Fix) -> None:
        by_number = {fix.number: fix for fix in (*self.diagnosis.fixes, *settled)}
        self._publish(replace(self.diagnosis, fixes=tuple(by_number.values())))

    def conduct(self, run: Run) -> None:
        note = "a newer error took its place"
        self.diagnosis = self.diagnosis.with_note(TRYING)
        try:
            if self._is_investigating:
                self._show_second_card(self._attempt(run, None, None))
                self._is_investigating = False
            while self._job and (pending := self._pending()):
                self._judge(run, pending[0], pending[1:])
        except Exception as error:
            LOG.exception("The trial could not run")
            note = f"the trial could not run ({type(error).__name__})"
        finally:
            if (pending := self._pending()) or self.diagnosis.provisional:
                self.diagnosis = replace(self.diagnosis, provisional=False)
                self._settle(*(replace(fix, trial_note=note) for fix in pending))
            self._job = None  # it holds copies of data
            self._done.set()

    def _judge(self, run: Run, fix: Fix, others: list[Fix]) -> None:
        result = self._attempt(run, fix, recipe := self._recipes.get(fix.number))
        if recipe and recipe.proof and result.verdict != "withdrawn":
            result = replace(result, note=f"{recipe.proof}; {result.note}")
        settled = [_with_verdict(fix, result), *(replace(o, trial_note=result.note) for o in others if result.hopeless)]
        has_passed = any(other.trial == "passed" and other.faults == 1 for other in self.diagnosis.fixes)
        if not has_passed and (longer := self._follow(run, fix, result)):
            if all(other.rewrites != longer.rewrites or not other.rewrites for other in self.diagnosis.fixes):
                settled.append(replace(longer, number=len(self.diagnosis.fixes) + 1, rank=fix.rank))
        self._settle(*settled)

    def _attempt(self, run: Run, fix: Fix | None, recipe: FixPlan | None) -> Result:
        job = self._job
        if not job:
            return Result("untried", "a newer error took its place", hopeless=True)
        result = run(Attempt(job, fix, recipe, self._whole))
        if result.needs_whole and not self._whole:
            self._whole = True
            result = run(Attempt(job, fix, recipe, whole=True))
        return result

    def _follow(self, run: Run, fix: Fix, result: Result) -> Fix | None:
        """A fix got further and met another fault. This is the first that mends both and passes."""
        for longer, recipe in result.further if fix.faults < MOST_FAULTS else []:
            longer = replace(longer, faults=fix.faults + 1)
            outcome = self._attempt(run, longer, recipe)
            if (
                found := _with_verdict(longer, outcome)
                if outcome.verdict == "passed"
                else self._follow(run, longer, outcome)
            ):
                return found
        return None

    def _show_second_card(self, result: Result) -> None:
        """New fixes come after those that were shown, and those that the new card lacks are withdrawn."""
        if not result.rediagnosed:
            self.examined = result.examined or f"could not be repeated: {result.note.rstrip('.')}."
            self._publish(replace(_unexamined(self.diagnosis, result.note), provisional=False))
            return
        found, recipes = result.rediagnosed
        if self._job and result.resumes_at:
            self._job = replace(self._job, failing=result.resumes_at)
        fixes = {old.number: replace(old, trial="withdrawn", trial_note=result.note) for old in self.diagnosis.fixes}
        shown = {_identity(old, self._recipes[old.number]): old for old in self.diagnosis.fixes}
        for rank, (fix, plan) in enumerate(zip(found.fixes, recipes, strict=True)):
            fix = _numbered(fix, shown.get(_identity(fix, plan)), len(fixes) + 1)
            shown[_identity(fix, plan)], self._recipes[fix.number] = fix, plan
            fixes[fix.number] = replace(fix, rank=rank, trial_note=TRYING)
        related = self.diagnosis.related or found.related
        self._publish(replace(found, fixes=tuple(fixes.values()), related=related, provisional=False))


def _identity(fix: Fix, plan: FixPlan) -> object:
    """The same for cells that do the same."""
    return fix.rewrites or fix.id, frozenset(plan.again), plan.prelude


def _numbered(fix: Fix, shown: Fix | None, free_number: int) -> Fix:
    """A fix that was shown keeps its number and its code. Only what it costs may be better known now."""
    if not shown:
        return replace(fix, number=free_number)
    if shown.consequence == fix.consequence:
        return shown
    code = with_consequence(shown.code, fix.consequence)
    return replace(fix, number=shown.number, title=shown.title, id=shown.id, code=code)


def _unexamined(diagnosis: Diagnosis, reason: str) -> Diagnosis:
    """A card without a cause or a fix says so if the search for one did not get through."""
    if reason:
        LOG.warning("The search for the cause stopped: %s", reason)
    if not reason or (diagnosis.kind != UNKNOWN and diagnosis.fixes):
        return diagnosis
    return replace(diagnosis, summary=f"{diagnosis.summary} The search for a fix stopped: {reason.rstrip('.')}.")


def _with_verdict(fix: Fix, result: Result) -> Fix:
    fix = replace(fix, trial=cast(Verdict, result.verdict), trial_note=result.note)
    if not result.losses:
        return fix
    consequence = f"{fix.consequence or ''} {result.losses}".strip()
    return replace(fix, consequence=consequence, code=with_consequence(fix.code, consequence))


class Errand:
    """One attempt, for a caller that waits."""

    submitted = waiting = False

    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self.done = attempt, threading.Event()
        self.result = Result("untried", "it was interrupted", hopeless=True)

    def conduct(self, run: Run) -> None:
        try:
            self.result = run(self._attempt)
        except Exception as error:
            LOG.exception("The trial could not run")
            self.result = Result("untried", f"the trial could not run ({type(error).__name__})", hopeless=True)
        finally:
            self.done.set()


class Coordinator:
    """Owns the thread and the worker. Both start when first needed, and end when they have long been idle."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Trial | Errand | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._worker: Worker | None = None
        self._idle_seconds = 1.0
        self._closed = False

    def submit(self, trial: Trial | Errand) -> None:
        if trial.submitted or trial.waiting:
            return
        trial.submitted = True
        with self._lock:
            self._queue.put(trial)
            if not self._thread:
                self._thread = threading.Thread(target=self._serve, name="tfnbhelper-trial", daemon=True)
                self._thread.start()

    def close(self) -> None:
        self._closed = True
        self._queue.put(None)
        if worker := self._worker:
            worker.stop()

    def _serve(self) -> None:
        while not self._closed:
            try:
                if trial := self._queue.get(timeout=self._idle_seconds):
                    trial.conduct(self._run)
            except queue.Empty:
                with self._lock:
                    if self._queue.empty():
                        self._thread, worker, self._worker = None, self._worker, None
                        break
        else:
            worker = self._worker
        if worker:
            worker.stop()

    def _run(self, attempt: Attempt) -> Result:
        from tfnbhelper.trial import memory, process

        limits = attempt.job.limits
        self._idle_seconds = limits.idle_seconds
        if self._worker and (not self._worker.alive or self._worker.mode != (limits.fork, limits.landlock)):
            self._worker.stop()
            self._worker = None
        if not self._worker:
            if memory.available() < process.MEMORY_TO_START:
                return Result("untried", "there is too little free memory to start the trial", hopeless=True)
            self._worker = process.Worker(limits)
        return self._worker.run(attempt)
