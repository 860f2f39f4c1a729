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

from tfnbhelper.library.calls import is_call
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.pipelines import BATCHING
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import by_its_fix


def word(need: Requirement, best: Proposal | None) -> Finding | None:
    if not best or best.action is not Action.CURE or not is_call(best.origin, *BATCHING) or not best.fits:
        return None
    return by_its_fix(need, remark=say("a batch of batches"), gaps=(1,))
