"""An Embedding's sizes are not those of the matrix that it is to start from.

The matrix has a row for each id, the padding id 0 included, and as many columns as the word vectors are long.

Advice: Take the Embedding's two sizes from the matrix's shape.

Before:
    Embedding(len(word_index), 100, weights=[matrix])  # matrix has one more row
After:
    Embedding(len(word_index) + 1, 100, weights=[matrix])
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.sizes import correct
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def _matrix(call: Ref) -> Ref | None:
    given = call.arg(None, "weights", "embeddings_initializer")
    made = resolve(given) if given else None
    return made and (made.arg(0, "value") if made.last_identifier == "Constant" else next(iter(made.items), given))


def find(case: Case) -> Finding | None:
    if not case.evidence.in_framework or not case.match_message(r"(?i)shape"):
        return None
    if not any(call.layer.is_a("Embedding") for call in case.evidence.layer_calls[-1:]) and not case.match_message(
        "weight shape"
    ):
        return None
    for call in (call for call in case.relevant_nodes(ast.Call) if call.last_identifier == "Embedding"):
        matrix, sizes = _matrix(call), [call.arg(0, "input_dim"), call.arg(1, "output_dim")]
        value, declared = case.value(matrix), tuple(map(case.integer, sizes))
        if not value or not value.shape or value.rank != 2 or None in declared or value.shape == declared:
            continue
        summary = say(
            "{matrix} is {has}, but the Embedding is {wants}.", matrix=matrix, has=value.shape, wants=declared
        )
        parts = [
            correct(case, ref, size)
            for ref, old, size in zip(sizes, declared, value.shape, strict=True)
            if ref and size and size != old
        ]
        shown = compare(tensor(matrix, value), tensor("the Embedding", declared))
        changes = [edit for part in parts for edit in part.edits]
        return Finding(summary, parts[0].origin if parts else call, shown, [fix("Give it the matrix's sizes", changes)])
    return None
