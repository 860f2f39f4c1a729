"""`validation_split` is given with a dataset or generator, which cannot be split that way.

Keras splits only arrays and tensors. Hold some of the data out yourself, before any shuffling, and pass it as
`validation_data`.

Advice: Split the data yourself, and pass validation_data.

Before:
    model.fit(dataset, validation_split=0.2)

After:
    model.fit(dataset.skip(20), validation_data=dataset.take(20))
"""

from __future__ import annotations

from tfnbhelper.evidence.datasets import stages
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    data = run_data(case, "x")
    is_list = (data and data.whole and data.whole.kind == "list") or case.match_message(r"\[<class '(int|float|str)'>")
    if not case.match_message(r"`validation_split` is only supported for") or is_list:
        return None
    share = case.run_call.arg(None, "validation_split") if case.run_call else None
    summary = say(
        "validation_split works only on arrays, and {data} is not one.", data=data.label if data else "the input"
    )
    changes = []
    if (
        share
        and data
        and data.ref
        and data.ref.name
        and data.whole
        and data.is_dataset
        and all(s.method != "shuffle" for s in stages(data.whole))
    ):
        name = data.ref.name
        kept = f"len({name}) - max(round(len({name}) * {edits.operand(share)}), 1)"
        changes = edits.wrap(data.ref, "", f".take({kept})") + edits.replace(
            share.parent, f"validation_data={name}.skip({kept})"
        )
    return Finding(summary, share, fixes=[fix("Hold out the last batches", changes, "The split is by whole batches.")])
