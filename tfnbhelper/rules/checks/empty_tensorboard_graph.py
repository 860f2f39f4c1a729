"""A TensorBoard trace holds no graph, because no `tf.function` ran while it was on.

`tf.summary.trace_on` records only traced functions. Eager code, such as calling a Keras model, leaves the Graphs
tab empty.

Advice: Call a tf.function between trace_on and trace_export.

Before:
    tf.summary.trace_on(graph=True)
    model(x)

After:
    tf.summary.trace_on(graph=True)
    tf.function(model)(x)
"""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.data import RUNS
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import callee
from tfnbhelper.source.refs import Ref, ref_of


def _runs_graph(survey: Survey, call: Ref) -> bool:
    values = [survey.value(c.child("func")) for c in calls_behind(call)]
    return any(c.last_identifier in (*RUNS, "function") for c in calls_behind(call)) or any(
        v and v.kind == "tf.function" for v in values
    )


def check(survey: Survey) -> Iterator[Finding]:
    units = [unit for unit in survey.history.cells if "trace_" in unit.text]
    marks = [
        c
        for unit in units
        for s in unit.statements
        if s.finished
        for c in ref_of(survey.history, s).calls("trace_on", "trace_export")
    ]
    if [call.last_identifier for call in marks[-2:]] != ["trace_on", "trace_export"] or marks[-2].function != marks[
        -1
    ].function:
        return
    start, end = marks[-2:]
    flag = start.arg(0, "graph")
    units = survey.history.cells[start.unit.index : end.unit.index + 1]
    calls = [
        call
        for unit in units
        for s in unit.statements
        for call in ref_of(survey.history, s).calls()
        if call.function == start.function
    ]
    between = [
        c
        for c in calls
        if (start.unit.index, start.span[1]) < (c.unit.index, c.span[0]) < (end.unit.index, end.span[0])
    ]
    if (flag and flag.literal is False) or any(_runs_graph(survey, call) for call in between):
        return
    eager = [
        func
        for c in between
        if (func := c.child("func")) and (v := survey.value(func)) and (v.kind in ("model", "layer") or callee(c))
    ]
    changes = edits.wrap(eager[-1], f"{survey.tf}.function(", ")") if eager else []
    summary = "No tf.function runs between trace_on and trace_export, so TensorBoard will show an empty graph."
    yield Finding(summary, eager[-1] if eager else start, fixes=[fix("Trace the call", changes)], rerun_from=start)
