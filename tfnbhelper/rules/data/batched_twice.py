"""A dataset that already gives batches is batched again.

Loaders such as `image_dataset_from_directory` batch by themselves. A second `batch` stacks whole batches, so
the model gets an axis too many.

Advice: Remove the second batch.

Before:
    dataset = keras.utils.image_dataset_from_directory(folder).batch(32)

After:
    dataset = keras.utils.image_dataset_from_directory(folder)
"""

from __future__ import annotations

import re

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.inputs import input_mismatch
from tfnbhelper.proposals.mismatches.layers import layer_misfit
from tfnbhelper.proposals.mismatches.losses import loss_mismatch
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import BATCHING, sibling_pipelines
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref


def _batchings(ref: Ref | None) -> list[Ref]:
    found = []
    for call in calls_behind(ref):
        loader = re.search(r"dataset_from_|make_csv_dataset", call.last_identifier)
        size = call.arg(None, "batch_size")
        if call.last_identifier in BATCHING or (loader and not (size and size.text == "None")):
            found.append(call)
        elif call.last_identifier in ("unbatch", "flat_map"):
            found = []
    return found


def find(case: Case) -> Finding | None:
    fed, refused, labels = input_mismatch(case), layer_misfit(case), loss_mismatch(case)
    extra = (fed and len(fed.has) == len(fed.wants) + 1) or (refused and refused.rank == len(refused.has) - 1)
    if (
        not extra
        and not labels
        and not case.match_message(r"Cannot (batch tensors with different shapes|add tensor to the batch)")
    ):
        return None
    pipelines = sibling_pipelines(case) if case.run or not fed else list(filter(None, [fed.data.ref]))
    twice = [calls for ref in pipelines if len(calls := _batchings(ref)) > 1 and calls[-1].receiver]
    if not twice or len(_batchings(pipelines[0])) < 2:
        return None
    first, second = twice[0][-2:]
    summary = say(
        "{first}() already makes batches, so {second} adds a second batch axis.",
        first=first.last_identifier,
        second=second,
    )
    changes = dict.fromkeys(edit for calls in twice for edit in edits.remove_call(calls[-1]))
    misfit = fed or refused or labels
    shown = fed.tensors("a batch of batches", (1,)) if fed and extra else misfit.tensors() if misfit else []
    return Finding(summary, second, shown, [fix("Batch only once", changes)])
