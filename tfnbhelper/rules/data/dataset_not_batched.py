"""A dataset gives single samples where the model takes batches.

`fit` batches arrays by itself, but uses a dataset's elements just as they come, and ignores `batch_size`.

Advice: Add .batch(32) to the dataset, and to that for validation.

Before:
    model.fit(tf.data.Dataset.from_tensor_slices((x, y)))

After:
    model.fit(tf.data.Dataset.from_tensor_slices((x, y)).batch(32))
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.proposal import COMPELLING, Proposal
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import by_its_fix


def word(need: Requirement, best: Proposal | None) -> Finding | None:
    if not best or best.action is not Action.ADD_AXIS or best.likelihood != COMPELLING or need.flaw == "too small":
        return None
    return by_its_fix(need, remark=say("the batch axis is missing"), gaps=(0,))
