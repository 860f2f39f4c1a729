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
from tfnbhelper.proposals.changes import cast, change_data
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.unconverted import holds_text, unconverted


def find(case: Case) -> Finding | None:
    given = unconverted(case)
    for data in given:
        value = data.value
        if value and value.dtype == "object" and value.statistics and not holds_text(value):
            summary = say("{data} holds numbers but has dtype object, which cannot become a tensor.", data=data.label)
            return Finding(
                summary,
                data.origin,
                [tensor(data.label, value)],
                [fix("Cast it to float32", change_data(case, data, cast("float32")))],
            )
    if not case.is_live and case.match_message(r"Invalid dtype: object|Unsupported object type (int|float|bool)"):
        return Finding("An array has dtype object, which cannot become a tensor.", case.site)
    return None
