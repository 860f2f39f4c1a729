"""`%%tfnb try`, which waits for the worker."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tfnbhelper import pipeline
from tfnbhelper.cells.costs import listed
from tfnbhelper.cells.damage import kernel_state
from tfnbhelper.cells.freshness import changed_in_place
from tfnbhelper.evidence.failure import Evidence
from tfnbhelper.model.diagnosis import UNKNOWN, Diagnosis
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText, Statement
from tfnbhelper.trial.job import Attempt, Limits, Result
from tfnbhelper.trial.packing import pack

Ask = Callable[[Attempt], Result]
_NOT_WORTH_NAMING = ("module", "function", "class", "number", "text", "none", "")


def _touched(case: Case, statements: list[Statement]) -> list[str]:
    names, flow = kernel_state(case).names, Dataflow(case.history)
    bound = {name for s in statements for name in case.history.binds(s) - s.effects.scratch}
    trained = {n for s in statements if flow.trains(s) for n in flow.reads(s, late=True) if names.holds_weights(n)}
    changed = {name for s in statements for name in changed_in_place(case.history, s, case.namespace)}
    groups = {"replace": bound, "train": trained - bound, "change": changed - trained - bound}
    said = []
    for verb, group in groups.items():
        there = sorted(name for name in group if name in case.namespace and names.kind(name) not in _NOT_WORTH_NAMING)
        labels = [name + " (trained)" * (verb == "replace" and names.holds_work(name)) for name in there]
        said += [f"{verb} {listed(labels)}"] if labels else []
    return said


def _effects(touched: list[str], result: Result) -> str:
    """That nothing is touched is said only of a cell that was seen whole."""
    unseen = result.unseen if result.verdict == "passed" else "it did not run to its end"
    if touched:
        return f"It would {'; '.join(touched)}." + (f" It may change more files: {unseen}." if unseen else "")
    if unseen:
        return f"What it would do to your files is not known: {unseen}."
    return "It would replace no data or model that the kernel has, and none of your files."


def rehearsal(
    text: str, cells: list[SourceText], namespace: dict[str, Any], limits: Limits, ask: Ask
) -> tuple[str, Diagnosis | None]:
    """What became of a cell in the worker, and the card of its failure. It takes the place of the last of `cells`."""
    cell = replace(cells[-1], text="\n" + text.replace("\r\n", "\n"))
    if not cell.statements:
        return _not_python(cell), None
    case = Case(Evidence("", ""), History([*cells[:-1], cell]), namespace, cell.statements[0])
    nothing = Diagnosis(UNKNOWN, "", "", "", "")
    job = pack(pipeline.Outcome(nothing, case, kernel_state(case), wanted_from_worker="rehearsal"), limits)
    assert job
    if job.unvetted and not job.may_run_anything:
        result = Result("untried", f"it uses {job.unvetted}, which this system cannot confine")
    else:
        result = ask(Attempt(job, None, None, whole=True))
    outcome = {
        "passed": f"The cell ran in the worker{f', {result.note}' * bool(result.note)}, with any training cut short.",
        "withdrawn": f"The cell fails in the worker, at {result.note.rstrip('.')}.",
        "untried": f"The cell cannot be judged: {result.note.rstrip('.')}.",
    }[result.verdict]
    effects = _effects([*_touched(case, cell.statements), *result.files], result)
    return f"{outcome} {effects} The kernel is as it was.", result.rediagnosed[0] if result.rediagnosed else None


def _not_python(cell: SourceText) -> str:
    try:
        ast.parse(cell.text)
    except SyntaxError as error:
        if not cell.text.lstrip().startswith("%%"):
            return f"The cell fails, at line {error.lineno} with SyntaxError: {error.msg}."
    return "The cell cannot be judged: it holds no Python."
