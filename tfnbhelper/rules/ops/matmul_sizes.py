"""The inner sizes of a matrix product differ.

In `a @ b` the last size of `a` must equal the first of `b`, and both need at least two axes. Weights that are
stored as (outputs, inputs) must be transposed.

Advice: The columns of the first operand must be as many as the rows of the second, after any transposing. Transpose
one, or change the weights' shape.

Before:
    tf.matmul(hidden, weights)  # (6, 16) and (50, 16)

After:
    tf.matmul(hidden, weights, transpose_b=True)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="product")
def word(need: Requirement) -> Finding:
    summary = need.say("{data} is {has} and {other} is {wants}, so they cannot be multiplied as matrices.")
    return worded(need, summary, say("the marked sizes must be equal"))
