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
from tfnbhelper.proposals.changes import change_data
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.unconverted import holds_text, reads_text, unconverted


def find(case: Case) -> Finding | None:
    data = next((d for d in unconverted(case) if d.role == "x" and holds_text(d.value)), None)
    if not data or not data.value or data.value.kind not in ("array", "list", "table") or not reads_text(case):
        return None
    if case.match_message("Cast string to"):
        return None
    summary = say("{data} holds NumPy's or Python's strings, but the model takes a tensor of strings.", data=data.label)
    changes = change_data(case, data, f"{case.tf}.constant({{}})", keep=True)
    return Finding(summary, data.origin, [tensor(data.label, data.value)], [fix("Make it a tensor", changes)])
