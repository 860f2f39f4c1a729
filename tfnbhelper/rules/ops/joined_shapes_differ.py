"""The tensors given to `concat` or `stack` do not line up.

`concat` needs equal ranks, and equal sizes on every axis but the one that it joins along. `stack` needs equal
shapes. A vector must become a column before it can join a matrix.

Advice: Give them the same rank, and the same sizes on every axis but the one to join along.

Before:
    tf.concat([positions, speed], axis=1)  # (64, 2) and (64,)

After:
    tf.concat([positions, speed[:, None]], axis=1)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators import operands
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case


def find(case: Case) -> Finding | None:
    mismatch = mismatch_of(case)
    if not mismatch or mismatch.kind != "joined-shapes-differ" or not mismatch.site:
        return None
    sentence = "{a} is {a_shape} and {b} is {b_shape}, so they cannot be joined along axis {axis}."
    summary = say(sentence, a=mismatch.has, b=mismatch.wants, axis=case.integer(mismatch.site.arg(1, "axis")) or 0)
    return first_guess(case, mismatch, operands.join_otherwise, summary=summary)
