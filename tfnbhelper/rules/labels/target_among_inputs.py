"""The inputs have one column more than the model takes, and that column is the target.

A model that is given its target learns to copy it, and is of no use on new data. So the column must go; the model
must not be widened for it.

Advice: Drop the target's column from the inputs.

Before:
    model.fit(table.values, table["label"])

After:
    model.fit(table.drop(columns="label").values, table["label"])
"""

from __future__ import annotations

from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import by_its_fix


def word(need: Requirement, best: Proposal | None) -> Finding | None:
    if need.consumer != "model" or need.has.rank != 2 or not best or best.action is not Action.DISCARD:
        return None
    return by_its_fix(need, need.say("{data} is {has}, but {name} takes {wants}."))
