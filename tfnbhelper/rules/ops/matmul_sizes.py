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
from tfnbhelper.proposals.finding import Finding, tensor
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators import operands, sizes
from tfnbhelper.proposals.search import first_guess
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.operands import op_name, operands_of

_SAID = r"(?i)size-incompatible|Dimensions must be equal|rank 2|not a matrix|ndims must be|mismatch|different ndims"


def find(case: Case) -> Finding | None:
    pair = operands_of(case) if op_name(case) == "matmul" and case.match_message(_SAID) else []
    if len(pair) != 2 or (case.op and case.op.frames and not case.op.direct):
        return None
    (a, b), mismatch = pair, mismatch_of(case)
    sentence = "{a} is {a_shape} and {b} is {b_shape}, so they cannot be multiplied as matrices."
    if not mismatch:
        return Finding(
            say(sentence, a=a, b=b, a_shape=a.shape, b_shape=b.shape),
            None,
            [tensor(operand.label, operand.value) for operand in pair],
        )
    return first_guess(
        case,
        mismatch,
        operands.reorient_product,
        sizes.set_size,
        summary=say(sentence, a=a, b=b, a_shape=a.shape, b_shape=b.shape),
    )
