"""A layer follows one whose output has another number of axes than it takes.

Flatten and global pooling remove the axes that convolutions and recurrent layers work on. The 1D, 2D and 3D
versions of a layer take 3, 4 and 5 axes. An Embedding adds one.

Advice: Use the layer for this number of axes, or reshape or flatten before it.

Before:
    Conv1D(8, 3), MaxPooling2D()

After:
    Conv1D(8, 3), MaxPooling1D()
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="rank")
def word(need: Requirement) -> Finding:
    summary = need.say("{name} takes {rank} axes, but gets {has}.", rank=need.wants.rank)
    return worded(
        need,
        summary,
        say("{rank} axes are needed", rank=need.wants.rank),
        origin=None if need.case.is_live else need.site,
    )
