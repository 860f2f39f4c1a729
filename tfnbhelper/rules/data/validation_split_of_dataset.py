"""`validation_split` is given with a dataset or generator, which cannot be split that way.

Keras splits only arrays and tensors. Hold some of the data out yourself, before any shuffling, and pass it as
`validation_data`.

Advice: Split the data yourself, and pass validation_data.

Before:
    model.fit(dataset, validation_split=0.2)

After:
    model.fit(dataset.skip(20), validation_data=dataset.take(20))
"""

from __future__ import annotations

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, when_said


@when_said(r"`validation_split` is only supported for")
def find(case: Case, said: Said) -> Finding | None:
    data = argument(case.run_call, "x")
    if case.kind(data) == "list" or case.match_message(r"\[<class '(int|float|str)'>"):
        return None
    summary = say("validation_split works only on arrays, and {data} is not one.", data=data or say("the input"))
    return Finding(summary, argument(case.run_call, "validation_split"))
