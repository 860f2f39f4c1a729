"""A model that reads text is given NumPy's or Python's strings, which Keras 3 does not take.

A NumPy array of strings has a dtype such as `<U32`. A tensor of strings works.

Advice: Pass the text as tf.constant(...), or in a dataset.

Before:
    model.predict(np.array(["a fine film"]))
After:
    model.predict(tf.constant(["a fine film"]))
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="strings")
def word(need: Requirement) -> Finding:
    return worded(
        need, say("{data} holds NumPy's or Python's strings, but the model takes a tensor of strings.", data=need.has)
    )
