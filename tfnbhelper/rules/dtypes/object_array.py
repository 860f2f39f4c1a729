"""An array holds Python objects, which cannot become a tensor.

A DataFrame that mixes bool or nullable columns with numbers gives an array of dtype object, although every
value is a number. `pd.get_dummies` makes bool columns. A cast puts it right.

Advice: Encode or drop what is not a number, pad rows to one length, and convert with astype("float32").

Before:
    x = pd.get_dummies(frame).values

After:
    x = pd.get_dummies(frame).values.astype("float32")
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(flaw="objects")
def word(need: Requirement) -> Finding:
    summary = say("{data} holds numbers but has dtype object, which cannot become a tensor.", data=need.has)
    return worded(
        need,
        summary if need.has.ref else say("An array has dtype object, which cannot become a tensor."),
        origin=need.site,
    )
