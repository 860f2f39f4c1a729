"""A layer that already has weights is used on an input of another width.

A layer makes its weights for the first input that it sees. Using it again shares those weights, so the width
must be the same. Often the wrong attribute is called, and the layer that was meant is never used.

Advice: Use a layer of its own for each width of input.

Before:
    x = self.fc2(self.fc2(x))

After:
    x = self.fc3(self.fc2(x))
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="layer", flaw="width")
def word(need: Requirement) -> Finding:
    unit = say("channels") if need.has.rank > 3 else say("features")
    summary = say(
        "{layer} was built for {width} {unit}, but now gets {has}.",
        layer=need.name,
        width=need.wants.width,
        unit=unit,
        has=need.has.width,
    )
    return worded(need, summary)
