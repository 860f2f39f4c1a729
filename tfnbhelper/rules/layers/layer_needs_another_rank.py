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

from dataclasses import replace

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.proposals.mismatches.inputs import input_mismatch
from tfnbhelper.proposals.mismatches.layers import layer_misfit
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators import layers
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case

PRIORITY = -1


def find(case: Case) -> Finding | None:
    refused, mismatch = layer_misfit(case), mismatch_of(case)
    if not refused or not refused.rank or input_mismatch(case):
        return None
    summary = say("{layer} takes {rank} axes, but gets {has}.", layer=refused.label, rank=refused.rank, has=refused.has)
    found = (
        first_guess(case, mismatch, layers.drop_layer, layers.exchange_layer, layers.add_layer)
        if mismatch
        else Finding("", refused.made)
    )
    return replace(found, summary=summary, tensors=refused.tensors())
