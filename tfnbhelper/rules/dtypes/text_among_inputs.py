"""The inputs contain text, where the model takes only numbers.

A column of names, categories or dates must be encoded, for example with `pd.get_dummies`, or left out. Which
is right depends on what the column means.

Advice: Encode the text as numbers, or drop those columns.

Before:
    model.fit(frame, labels)  # frame has a column "city"

After:
    model.fit(pd.get_dummies(frame, columns=["city"]).astype("float32"), labels)
"""

from __future__ import annotations

import re

from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import cast, change_data
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.unconverted import holds_text, reads_text, unconverted


def find(case: Case) -> Finding | None:
    data = next((d for d in unconverted(case) if d.role == "x" and holds_text(d.value)), None)
    if not data or not data.value or not (case.run or case.call("from_tensor_slices")) or reads_text(case):
        return None
    texts = data.value.statistics.texts if data.value.statistics else ()
    shown = [tensor(data.label, data.value)]
    if texts and all(re.fullmatch(r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*", text) for text in texts):
        summary = say("{data} holds numbers written as text, such as {text!r}.", data=data.label, text=texts[0])
        return Finding(
            summary,
            data.origin,
            shown,
            [fix("Convert them to float32", change_data(case, data, cast("float32")))],
        )
    columns = [name for name, dtype in data.value.columns.items() if dtype in ("object", "string")]
    sentence = (
        "{data} has text in {columns}, and the model takes only numbers."
        if columns
        else "{data} holds text, and the model takes only numbers."
    )
    return Finding(say(sentence, data=data.label, columns=columns[:5]), data.origin, shown)
