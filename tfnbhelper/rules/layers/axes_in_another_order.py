"""The data has the right sizes in another order than the model's input.

Keras puts channels last, and steps before features; PyTorch and many file formats do the opposite. Such data
needs a transpose. A reshape would give the same shape with the values scrambled. PIL and OpenCV take sizes as
(width, height), while arrays are (height, width).

Advice: Transpose the data to the model's order, with the channels last.

Before:
    model.fit(images, labels)  # (n, 3, 32, 32)

After:
    model.fit(np.transpose(images, (0, 2, 3, 1)), labels)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="order")
def word(need: Requirement) -> Finding:
    summary = need.say("{data} is {has}, but {name} takes those axes in the order {wants}.")
    return worded(need, summary, say("the same sizes in another order"), origin=need.has.origin)
