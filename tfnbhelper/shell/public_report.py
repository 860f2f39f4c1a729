"""`%tfnb report`, whose program the worker checks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfnbhelper.evidence.failure import Evidence
from tfnbhelper.model.diagnosis import Diagnosis
from tfnbhelper.provenance.case import Case
from tfnbhelper.sharing.markdown import report, without_homes
from tfnbhelper.sharing.program import Programs
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText
from tfnbhelper.trial.job import Attempt, Limits, Result
from tfnbhelper.trial.packing import pack_program

Ask = Callable[[Attempt], Result]


def case_again(
    diagnosis: Diagnosis, failed_in: tuple[SourceText, int] | None, cells: list[SourceText], namespace: dict[str, Any]
) -> Case | None:
    if not failed_in or failed_in[0] not in cells:
        return None
    unit, position = failed_in
    evidence = Evidence(diagnosis.error_type, diagnosis.error_message)
    return Case(evidence, History(cells), namespace, unit.statements[position])


def report_of(diagnosis: Diagnosis, case: Case | None, limits: Limits, ask: Ask | None) -> str:
    """Without `ask`, the program is not checked."""
    programs = [without_homes(program) for program in Programs(case, diagnosis.origin)] if case else []
    if not programs:
        return report(diagnosis, "", "No program could be made, since the code that failed is not known.")
    verdict = "This program was not run, since trials are not switched on."
    for program in programs if ask else ():
        job = pack_program(program, diagnosis, limits)
        result = Result("untried", f"it uses {job.unvetted}, which this system cannot confine")
        if ask and (job.may_run_anything or not job.unvetted):
            result = ask(Attempt(job, None, None))
        if result.verdict == "passed":
            return report(diagnosis, program, "This program was run by itself, and fails in the same way.")
        if program is programs[0]:
            how = "could not be checked" if result.verdict == "untried" else "does not fail in the same way by itself"
            verdict = f"This program {how}: {result.note.rstrip('.')}."
        if result.hopeless:
            break
    return report(diagnosis, programs[0], verdict)
