"""The data is a list of rows, or rows of different lengths, and not one array.

Keras takes arrays and tensors; a Python list means several inputs. Rows of one length only need stacking. Rows
of different lengths, such as tokenised sentences, must be padded first.

Advice: Pad the rows to one length, and wrap lists in np.array.

Before:
    model.fit(sequences, labels)

After:
    model.fit(keras.utils.pad_sequences(sequences), np.array(labels))
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="rows")
def word(need: Requirement) -> Finding:
    summary = say("{data} is a sequence of Python objects, and not one array of numbers.", data=need.has)
    for data in need.alike:
        if data.value and len(lengths := data.value.lengths) > 1:
            summary = say(
                "The rows of {data} have from {short} to {long} values, so they cannot form one tensor.",
                data=data,
                short=lengths[0],
                long=lengths[-1],
            )
    return worded(need, summary, origin=need.has.origin)
