"""The data has the right number of values for each sample, but flat where the model wants a shape, or the reverse.

Images are often stored as rows of pixels. A model of Dense layers takes them so, and a convolutional one needs
them reshaped.

Advice: Reshape the data to the model's input, or start the model with Flatten or Reshape.

Before:
    model.fit(images, labels)  # (n, 28, 28) for Input((784,))

After:
    model.fit(np.reshape(images, (-1, 784)), labels)
"""

from __future__ import annotations

from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="grouping")
def word(need: Requirement) -> Finding:
    return worded(
        need,
        need.say("{data} is {has}, but {name} takes the same values shaped as {wants}."),
        origin=need.has.origin,
    )
