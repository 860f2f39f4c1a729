"""The input shape includes the number of samples.

`Input` and `input_shape` describe one sample. Keras adds the batch axis by itself.

Advice: Give the shape of one sample: x.shape[1:].

Before:
    keras.Input(x_train.shape)

After:
    keras.Input(x_train.shape[1:])
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import by_its_fix
from tfnbhelper.source.origins import resolve


def word(need: Requirement, best: Proposal | None) -> Finding | None:
    declared = need.has.declaration or need.wants.declaration
    if not declared or not best or best.action is not Action.DERIVE_SIZE or best.origin != resolve(declared):
        return None
    summary = say("The input shape {shape} includes the number of samples, but must describe one.", shape=declared)
    return by_its_fix(need, summary, say("the number of samples is not part of the shape"), (1,))
