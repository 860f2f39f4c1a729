"""A dataset is batched before the map that must see one element at a time.

Reading, decoding and parsing work on a single file or record, and images of different sizes can be stacked
only after they have been resized. Such a `map` must come before `batch`.

Advice: Put map before batch.

Before:
    dataset.batch(32).map(load_image)

After:
    dataset.map(load_image).batch(32)
"""

from __future__ import annotations

from tfnbhelper.library.calls import first_argument
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import pipeline_calls
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind

_ONE_AT_A_TIME = (
    r"Shape must be rank 0 but is rank 1|Input serialized must be a scalar|must be scalar, got shape \[\d+\]"
)


def find(case: Case) -> Finding | None:
    unequal = case.match_message(r"Cannot (batch tensors with different shapes|add tensor to the batch)")
    if not unequal and not case.match_message(_ONE_AT_A_TIME):
        return None
    for mapping in reversed(pipeline_calls(case, ".map")):
        batches = calls_behind(mapping.receiver, ".batch")
        function = first_argument(mapping)
        if batches and (not unequal or calls_behind(function, "resize*", "random_crop")):
            batch = batches[-1]
            summary = say(
                "The dataset is batched before {function}, which must get one element at a time.", function=function
            )
            link = ".batch" + batch.text.removeprefix(batch.func.text)
            changes = edits.remove_call(batch) + edits.wrap(mapping, "", link)
            plan = cure(say("Batch after the map"), changes)
            return Finding(summary, batch, involved(case)[:2], [plan])
    return None
