"""Code that assumes a full batch meets the short last one.

Unless the number of samples divides evenly, the last batch is smaller than the batch size. A shape that
is written with the batch size then no longer matches the data. Take the size from the batch itself.

Advice: Take the number of samples from the batch itself, or pass drop_remainder=True to batch.

Before:
    rows = tf.reshape(images, [BATCH_SIZE, 784])

After:
    rows = tf.reshape(images, [-1, 784])
"""

from __future__ import annotations

from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import by_its_fix


def word(need: Requirement, best: Proposal | None) -> Finding | None:
    return by_its_fix(need) if best and best.follows_batch and need.case.in_framework else None
