"""The model's predictions are read in a way that throws them away.

`argmax` over a single column is always 0. A generator or a dataset that shuffles gives its samples in a new order each
time, so that predictions do not line up with labels that are read apart from them.

Advice: Compare a single output with 0.5, and predict on data that is not shuffled.

Before:
    classes = model.predict(x).argmax(axis=1)  # one output

After:
    classes = (model.predict(x) > 0.5).astype(int).ravel()
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.heads import head_of
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import dotted_name, resolve
from tfnbhelper.source.refs import Ref

PRIORITY = 1
_COMPARES = re.compile(r"\w+_score|confusion_matrix|classification_report|mean|sum|equal")


def _argmax_of_one(training: Training, predictions: list[Ref]) -> Iterator[Finding]:
    head = head_of(training)
    for call in (call for call in training.later_calls if call.last_identifier == "argmax"):
        is_method = bool(call.receiver and not dotted_name(call))
        values, axis = call.receiver if is_method else call.arg(0), call.arg(int(not is_method), "axis")
        if values and axis and resolve(axis).literal in (1, -1) and resolve(values) in predictions:
            border = 0 if head and not head.applied and training.family == "binary" else 0.5
            code = f"({training.np}.ravel({values.text}) > {border}).astype(int)"
            summary = say("{values} has one column, so {call} is always 0.", values=values, call=call)
            yield Finding(
                summary, call, fixes=[fix(f"Compare it with {border}", edits.replace(call, code))], rerun_from=call
            )


def _out_of_order(training: Training, split: Split) -> Iterator[Finding]:
    name = split.x.name
    for call in (call for call in training.later_calls if _COMPARES.fullmatch(call.last_identifier)):
        if split.call not in lineage(call) or not (
            len(call.args) > 1 or any(isinstance(r.node, ast.Compare) for r in lineage(call)[-6:])
        ):
            continue
        made = calls_behind(split.x)
        loader = next((c for c in reversed(made) if re.match("flow|.*_from_directory", c.last_identifier)), None)
        shuffling = next(
            (c for c in reversed(made) if c.last_identifier == "shuffle" and c.receiver and not dotted_name(c)), None
        )
        is_trained_on = bool(training.data and (loader or shuffling) in lineage(training.data.x))
        if loader and (loader.last_identifier.startswith("flow") or not loader.arg(None, "subset")):
            changes = edits.set_argument(loader, "shuffle", "False")
        else:
            changes = (
                edits.remove_call(shuffling) if shuffling else edits.wrap(loader, "", ".cache()") if loader else []
            )
        summary = say(
            (
                "{data} gives its samples in a new order each time, so the "
                "predictions do not line up with the labels in {call}."
            ),
            data=name or split.x,
            call=call,
        )
        yield Finding(
            summary,
            loader or shuffling or split.call,
            fixes=[fix("Keep the samples in one order", None if is_trained_on else changes)],
            rerun_from=split.call,
        )
        return


def examine(training: Training) -> Iterator[Finding]:
    predictions = [split for split in training.splits if split.purpose == "prediction"]
    if training.width == 1:
        yield from _argmax_of_one(training, [split.call for split in predictions])
    for split in predictions:
        yield from _out_of_order(training, split) if split.rows.is_reshuffled else ()
