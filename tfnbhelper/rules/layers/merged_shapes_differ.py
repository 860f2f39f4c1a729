"""The tensors that a merge layer joins differ in shape.

Add needs equal shapes, and Concatenate equal shapes but for one axis. A skip connection misses when a
convolution lacks padding or changes the number of filters, or when an odd size is halved and doubled again.

Advice: Use padding="same" and sizes that each pooling can halve, or resize or project one branch.

Before:
    Add()([x, Conv2D(32, 3)(x)])

After:
    Add()([x, Conv2D(32, 3, padding="same")(x)])
"""

from __future__ import annotations

from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="merge")
def word(need: Requirement) -> Finding:
    return worded(need, need.say("{data} is {has} and {other} is {wants}, so {name} cannot join them."))
