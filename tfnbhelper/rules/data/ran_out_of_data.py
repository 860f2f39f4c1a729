"""The data ends before the steps that were asked for, or has no batch at all.

A Python generator can be read only once, and a dataset only as far as it goes unless it repeats.
`drop_remainder=True` on fewer samples than one batch leaves nothing.

Advice: Check that the data is not empty. Ask for no more steps than it has batches, or add repeat().

Before:
    batches = iter(dataset)
    for step in range(1000):
        x, y = next(batches)

After:
    batches = iter(dataset.repeat())
    for step in range(1000):
        x, y = next(batches)
"""

from __future__ import annotations

from tfnbhelper.library.calls import operand
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.rules.finding import Finding, fix, tensor_of
from tfnbhelper.source import edits

_NO_BATCH = (
    r"Empty logs|Empty batch_outputs|math domain error|Expect x to be a non-empty"
    r"|must have at least one sample|'outputs' where it is not associated|PyDataset has length 0"
)


def find(case: Case) -> Finding | None:
    if case.run and case.match_message(_NO_BATCH) and (data := run_data(case, "x")):
        return Finding(say("{data} gives no batch at all.", data=data), data.origin, [tensor_of(data)])
    ended = case.error == "StopIteration" or (case.error == "OutOfRangeError" and case.match_message("End of sequence"))
    iterators = case.calls_behind("iter", "as_numpy_iterator") if ended and case.in_framework else []
    if not iterators or not (dataset := operand(iterators[-1])):
        return None
    summary = say("{dataset} has come to its end, but the code asks for another batch.", dataset=dataset)
    plan = fix(say("Repeat the dataset"), edits.wrap(dataset, "", ".repeat()"), does=Action.ADD_STEP)
    return Finding(summary, iterators[-1], fixes=[plan])
