"""The data has other sizes than the model's input.

The number of features, the image size or the number of channels in `Input` must be that of the data. A model
that is not yet trained can simply be given the data's shape. A trained one needs data prepared as its training
data was. The data is looked at first: channels that are constant or copies are dropped, and one row of n values
with n targets is n samples.

Advice: Prepare the data in the shape that the model takes, or build the model for the data's shape.

Before:
    keras.Input((8,))  # the data has 10 columns

After:
    keras.Input((10,))
"""

from __future__ import annotations

from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import in_general, when


@when(consumer="model")
def word(need: Requirement) -> Finding:
    return in_general(need, need.say("{data} is {has}, but {name} takes {wants}."), need.has.origin)
