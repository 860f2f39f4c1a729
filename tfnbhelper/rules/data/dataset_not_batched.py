"""A dataset gives single samples where the model takes batches.

`fit` batches arrays by itself, but uses a dataset's elements just as they come, and ignores `batch_size`.

Advice: Add .batch(32) to the dataset, and to that for validation.

Before:
    model.fit(tf.data.Dataset.from_tensor_slices((x, y)))

After:
    model.fit(tf.data.Dataset.from_tensor_slices((x, y)).batch(32))
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.changes import change_data
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.mismatches.inputs import input_mismatch
from tfnbhelper.proposals.mismatches.layers import layer_misfit
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, made_at
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.pipelines import BATCHING, batch_size_text, is_batched
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.refs import Ref


def _loop_dataset(case: Case, batch: Ref | None) -> Ref | None:
    """In a hand-written loop, the dataset that the batch comes from."""
    names = [ref for ref in (lineage(batch) if batch else []) if isinstance(ref.node, (ast.Name, ast.Attribute))]
    return next((ref for ref in reversed(names) if (value := case.value(ref)) and value.kind == "dataset"), None)


def find(case: Case) -> Finding | None:
    fed, refused = input_mismatch(case), layer_misfit(case)
    if fed:
        data, lacks = fed.data, fits(fed.has, fed.wants[1:]) or fits((*fed.has, 1), fed.wants[1:])
    elif refused and refused.rank and not refused.shaper and (given_data := model_input(case)):
        data, lacks = (
            given_data,
            len(refused.has) < refused.rank and bool(given_data.shape and given_data.shape[0] is not None),
        )
    else:
        return None
    ref = data.ref if data.is_dataset or not data.whole else _loop_dataset(case, data.ref)
    whole = data.whole if data.is_dataset else case.value(ref)
    sources = calls_behind(ref, "from_tensor_slices", "from_generator", "TFRecordDataset", "list_files", "zip")
    unbatched = (
        not is_batched(whole)
        if whole and whole.kind == "dataset"
        else bool(sources) and not calls_behind(ref, *BATCHING)
    )
    if not lacks or not ref or not unbatched:
        return None
    summary = say(
        "{data} is never batched, so the model gets one sample of shape {has} at a time.",
        data=ref,
        has=fed.has if fed else data.shape,
    )
    changes = change_data(case, Data(ref, whole, data.value), f"{{}}.batch({batch_size_text(case)})")
    shown = (
        fed.tensors("the batch axis is missing", (0,) if len(fed.wants) == len(fed.has) + 1 else None)
        if fed
        else [tensor(ref, data.value)]
    )
    return Finding(summary, sources[-1] if sources else made_at(ref), shown, [fix("Batch the dataset", changes)])
