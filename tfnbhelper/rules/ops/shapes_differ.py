"""A layer or an operation is given shapes that it cannot take.

The card shows the shapes, and where each came from. The trial replays the code, follows both back to the lines that
made them, and tries edits along the way. A cause is named only if one of them holds.

Advice: Follow both shapes back to where they part, and change that line.

Before:
    self.gain = self.add_weight(shape=input_shape)

After:
    self.gain = self.add_weight(shape=input_shape[1:])
"""

from __future__ import annotations

from tfnbhelper.proposals.finding import Finding
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators.sizes import read_another_axis
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case

PRIORITY = -2


def find(case: Case) -> Finding | None:
    mismatch = mismatch_of(case) if case.is_live else None  # for text, the table of messages has better words
    if not mismatch or (mismatch.wants.shape is None and mismatch.consumer != "weight") or mismatch.told:
        return None
    return first_guess(case, mismatch, *[read_another_axis] * (mismatch.consumer == "weight"))
