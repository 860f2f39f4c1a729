"""An operation gets tensors of two dtypes, or of one that it cannot take.

Unlike NumPy, TensorFlow never converts between dtypes by itself. NumPy makes float64 and int64, decoded images
are uint8, and weights are float32, so one side needs `tf.cast`.

Advice: Cast with tf.cast, so that the operands have one dtype which the operation takes: float32 for arithmetic.

Before:
    image = tf.io.decode_png(data) / 255.0

After:
    image = tf.cast(tf.io.decode_png(data), tf.float32) / 255.0
"""

from __future__ import annotations

from tfnbhelper.evidence.messages import gist
from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import unaligned, when, worded


@when(about="dtype")
def word(need: Requirement) -> Finding | None:
    if need.consumer == "tensor":
        return None
    if not need.alike:
        summary = say("The operation cannot take a value of this dtype: {gist}", gist=gist(need.case.message))
        return worded(need, summary, involved=need.site)
    fields = {"dtype": need.alike[0].dtype, "wanted": need.dtype}
    summary = need.say("{data} is {dtype}, but {name} needs {wanted}.", **fields)
    if need.wants.data:
        summary = need.say(
            "{data} is {dtype} and {other} is {wanted}, and TensorFlow does not convert between them.", **fields
        )
    return unaligned(need, summary)
