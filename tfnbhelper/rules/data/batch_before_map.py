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

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import pipeline_calls
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind

_ONE_AT_A_TIME = (
    r"Shape must be rank 0 but is rank 1|Input serialized must be a scalar|must be scalar, got shape \[\d+\]"
)
_UNEQUAL = r"Cannot (batch tensors with different shapes|add tensor to the batch)"


def find(case: Case) -> Finding | None:
    unequal = case.match_message(_UNEQUAL)
    if not unequal and not case.match_message(_ONE_AT_A_TIME):
        return None
    calls = pipeline_calls(case, "map", "batch")
    for mapping in reversed([call for call in calls if call.last_identifier == "map" and call.receiver]):
        batches = calls_behind(mapping.receiver, "batch")
        evens_out = calls_behind(
            mapping.arg(0, "map_func"), "resize", "resize_with_pad", "resize_with_crop_or_pad", "random_crop"
        )
        if batches and batches[-1].receiver and (evens_out or not unequal):
            batch = batches[-1]
            link = batch.unit.text[(batch.child("func") or batch).span[1] : batch.span[1]]
            summary = say(
                "The dataset is batched before {function}, which must get one element at a time.",
                function=mapping.arg(0, "map_func"),
            )
            changes = edits.remove_call(batch) + edits.wrap(mapping, "", f".batch{link}")
            return Finding(summary, batch, involved(case)[:2], [fix("Batch after the map", changes)])
    return None
