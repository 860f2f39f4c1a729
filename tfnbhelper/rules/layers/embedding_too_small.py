"""A token id is beyond the last row of an Embedding.

An Embedding with `input_dim` n takes the ids 0 to n - 1. A tokenizer numbers its words from 1 and keeps 0 for
padding, so it needs `len(word_index) + 1` rows. On a GPU this fault raises nothing.

Advice: Give the Embedding more rows than the largest id: len(word_index) + 1.

Before:
    Embedding(len(tokenizer.word_index), 16)

After:
    Embedding(len(tokenizer.word_index) + 1, 16)
"""

from __future__ import annotations

import ast

from tfnbhelper.evidence.datasets import stages
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.sizes import correct
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import uses
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.layers import building_calls, constructor, failing_model
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def find(case: Case) -> Finding | None:
    said = case.match_message(r"indices\[[\d,]*\] = (-?\d+) is not in \[0, (\d+)\)")
    if not said or (case.op and case.op.direct):
        return None
    token, rows = int(said[1]), int(said[2])
    model = failing_model(case)
    layers = [call.layer for call in case.evidence.layer_calls[-1:]] + (model.layers if model else [])
    tables = [layer for layer in layers if layer.is_a("Embedding") and layer.setting("input_dim") == rows]
    named = [layer for layer in tables if case.op and layer.name in case.op.node.split("/")]
    made = (
        constructor(case, (named or tables)[0]) if tables else next(reversed(building_calls(case, "Embedding")), None)
    )
    if (
        not tables
        and not case.match_message("(?i)embedding")
        and not (made and case.integer(made.arg(0, "input_dim")) == rows)
    ):
        return None
    data = model_input(case)
    values = [v for ref in (uses(case, data) if data else []) if (whole := case.value(ref)) for v in _arrays(whole)]
    values = values or (_arrays(data.whole) if data and data.whole else [])
    if model and sum(layer.is_a("Embedding") for layer in model.layers) > max(len(model.inputs), 1) == 1:
        column = _column(case, made) if made else None  # the other columns hold the ids of other tables
        values = [value.column(column) for value in values if column is not None]
    highs = [
        int(v.statistics.high or 0)
        for v in values
        if v.statistics and v.statistics.whole and (v.statistics.high or 0) >= token
    ]
    highest = (max if len(model.inputs if model else []) < 2 else min)(highs, default=token)
    shown = [tensor(data.label, data.value)] if data else []
    if token < 0:
        return Finding(
            say("The Embedding gets the negative id {token}; it takes token ids, not scaled numbers.", token=token),
            data.origin if data else made,
            shown,
        )
    summary = say(
        "The data has the id {highest}, but the Embedding has {rows} rows, for the ids 0 to {last}.",
        highest=highest,
        rows=rows,
        last=rows - 1,
    )
    size = made.arg(0, "input_dim") if made else None
    if not size:
        return Finding(summary, made, shown)
    larger = correct(case, size, max(highest, rows) + 1)
    return Finding(
        summary,
        larger.origin,
        shown,
        [fix(say("Give the Embedding {rows} rows", rows=max(highest, rows) + 1), larger.edits)],
    )


def _arrays(whole: Value) -> list[Value]:
    return stages(whole)[0].tensors[:1] if whole.kind == "dataset" else whole.leaves


def _column(case: Case, made: Ref) -> int | None:
    """The `1` of `table(pairs[:, 1])`."""
    names = [target.text for target in made.parent.children("targets")]
    uses = [
        c for c in case.relevant_nodes(ast.Call) if (func := c.child("func")) and (func == made or func.text in names)
    ]
    index = resolve(uses[0].args[0]).child("slice") if len(uses) == 1 and uses[0].args else None
    return case.integer(index.items[1]) if index and len(index.items) == 2 else None
