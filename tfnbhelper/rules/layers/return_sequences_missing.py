"""A recurrent layer passes on only its last step, but the next layer needs the whole sequence.

By default LSTM and GRU return (batch, units). Every one that feeds another recurrent, convolutional, pooling or
attention layer needs `return_sequences=True`.

Advice: Give return_sequences=True to each recurrent layer that feeds another.

Before:
    LSTM(16), LSTM(8)

After:
    LSTM(16, return_sequences=True), LSTM(8)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.layers import RECURRENT
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import by_its_fix


def word(need: Requirement, best: Proposal | None) -> Finding | None:
    first = need.has.shaper if need.flaw == "rank" and (need.has.rank, need.wants.rank) == (2, 3) else None
    if not first or not first.calls(*RECURRENT) or not best or best.action not in (Action.SET_ARGUMENT, Action.CURE):
        return None
    summary = need.say(
        "{first} returns only its last step, {has}, but {name} after it needs a sequence.", first=first.ref
    )
    return by_its_fix(need, summary, say("the time axis is gone"))
