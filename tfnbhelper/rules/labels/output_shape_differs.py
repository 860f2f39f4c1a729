"""The model's output and the targets differ in size or in rank.

Image and sequence targets need an output of just their shape. Pooling rounds odd sizes, and convolutions
without padding trim the border, so a decoder may not get back to where the encoder began. A sequence of targets
needs `return_sequences=True`.

Advice: Change the last layers until model.output_shape is the shape of the targets.

Before:
    Conv2D(1, 3)  # 28 x 28 becomes 26 x 26

After:
    Conv2D(1, 3, padding="same")
"""

from __future__ import annotations

from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import in_general, when


@when(of_labels=True, about="shape")
def word(need: Requirement) -> Finding:
    if need.family == "sparse":
        summary = need.say("The model outputs {wants}, so {name} needs class ids, but {data} is {has}.")
        return in_general(need, summary)
    return in_general(need, need.say("The model outputs {wants}, but {data} is {has}."))
