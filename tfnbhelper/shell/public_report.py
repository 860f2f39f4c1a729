"""`%tfnb report`, whose program the worker checks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfnbhelper.evidence.failure import Evidence
from tfnbhelper.model.diagnosis import Diagnosis
from tfnbhelper.provenance.case import Case
from tfnbhelper.sharing.card import filter_for, public_card
from tfnbhelper.sharing.markdown import report
from tfnbhelper.sharing.program import Programs
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText
from tfnbhelper.trial.job import Attempt, Limits, Result
from tfnbhelper.trial.packing import pack_program

Ask = Callable[[Attempt], Result]


def case_again(
    diagnosis: Diagnosis, failed_in: tuple[SourceText, int] | None, cells: list[SourceText], namespace: dict[str, Any]
) -> Case:
    failing = failed_in[0].statements[failed_in[1]] if failed_in and failed_in[0] in cells else None
    return Case(Evidence(diagnosis.error_type, diagnosis.error_message), History(cells), namespace, failing)


def _checked(programs: Programs, diagnosis: Diagnosis, limits: Limits, ask: Ask | None) -> tuple[str, str]:
    """The first program that fails in the same way, or else the first of all; and a sentence that says which."""
    if not ask:
        return next(iter(programs)), "This program was not run, since trials are not switched on."
    tried = []
    for program in programs:
        job = pack_program(program, diagnosis, limits)
        result = Result("untried", f"it uses {job.unvetted}, which this system cannot confine")
        if job.may_run_anything or not job.unvetted:
            result = ask(Attempt(job, None, None))
        if result.verdict == "passed":
            return program, "This program was run by itself, and fails in the same way."
        tried.append((program, result))
        if result.hopeless:
            break
    program, result = tried[0]
    how = "could not be checked" if result.verdict == "untried" else "does not fail in the same way by itself"
    return program, f"This program {how}: {programs.public.text(result.note).rstrip('.')}."


def report_of(diagnosis: Diagnosis, case: Case, limits: Limits, ask: Ask | None) -> str:
    """Without `ask`, the program is not checked."""
    if case.failing:
        programs = Programs(case, diagnosis)
        public, (program, verdict) = programs.public, _checked(programs, diagnosis, limits, ask)
    else:
        public = filter_for(case, diagnosis)
        program, verdict = "", "No program could be made, since the code that failed is not known."
    return report(public_card(public, diagnosis, case.history), program, verdict)
