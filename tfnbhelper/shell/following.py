"""Has the worker follow data through a model, so that the kernel's own model is never called."""

from __future__ import annotations

import ast
import pickle
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tfnbhelper import pipeline
from tfnbhelper.cells.damage import kernel_state
from tfnbhelper.evidence.failure import Evidence
from tfnbhelper.evidence.models import Layer
from tfnbhelper.evidence.reading import mapping, sequence
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import Value
from tfnbhelper.inspector.followed_call import BATCH, CannotFollow
from tfnbhelper.model.diagnosis import UNKNOWN, Diagnosis
from tfnbhelper.model.views import Flow
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText, Statement
from tfnbhelper.trial.job import FOLLOWED, Attempt, Followed, Limits, Result
from tfnbhelper.trial.packing import pack

_RUNNING = ("fit", "predict", "evaluate", "train_on_batch", "predict_on_batch")


def _first_rows(value: Value) -> Any:
    if value.kind == "dict":
        return {key: _first_rows(Value.of(member)) for key, member in mapping(value.live).items()}
    if value.kind in ("list", "tuple"):
        members = [_first_rows(Value.of(member)) for member in sequence(value.live)]
        return members if value.kind == "list" else tuple(members)
    array = as_array(value.live) if value.is_tensor and not value.is_a("RaggedTensor", "SparseTensor") else None
    rows = array[:BATCH] if array is not None and array.ndim else array
    if rows is None or (rows.dtype.kind == "O" and {type(cell) for cell in rows.flat} - {str, bytes}):
        raise CannotFollow("the data must be a dataset, or dense tensors of numbers or of texts")
    return rows


def _last_use(history: History, name: str) -> list[Statement]:
    """It shows what the model takes, with dtypes and further arguments."""
    for statement in sorted(history.statements_naming(name), key=lambda s: s.order, reverse=True):
        is_definition = isinstance(statement.node, (ast.FunctionDef, ast.ClassDef))
        called = {ast.unparse(node.func) for node in ast.walk(statement.node) if isinstance(node, ast.Call)}
        if statement.finished and not is_definition and called & {name, *(f"{name}.{way}" for way in _RUNNING)}:
            return [statement]
        if name in statement.effects.binds:
            break
    return []


def follow(
    objects: dict[str, Value],
    cells: list[SourceText],
    namespace: dict[str, Any],
    limits: Limits,
    ask: Callable[[Attempt], Result],
) -> Flow:
    """`objects` are a model and perhaps its data, each under the expression that names it."""
    (name, model), *given = objects.items()
    dataset = next((text for text, value in given if value.kind == "dataset"), None)
    rows = pickle.dumps(_first_rows(given[0][1])) if given and not dataset else b""
    asked = SourceText(f"{FOLLOWED} = ({name}), ({dataset})", len(cells))
    if not asked.statements:
        raise CannotFollow("it has no name in the notebook")
    case = Case(Evidence("", ""), History([*cells, asked]), namespace, asked.statements[0])
    outcome = pipeline.Outcome(Diagnosis(UNKNOWN, "", "", "", ""), case, kernel_state(case), wanted_from_worker="flow")
    job = pack(outcome, limits, uses=[] if given else _last_use(case.history, name))
    assert job
    if job.unvetted and not job.may_run_anything:
        raise CannotFollow(f"it uses {job.unvetted}, which this system cannot confine")
    built_for = Layer(model.live).built_for
    result = ask(Attempt(replace(job, followed=Followed(rows, (built_for,) if built_for else ())), None, None))
    if not result.flow:
        raise CannotFollow(result.note.rstrip("."))
    return result.flow
