"""A generator that is given to Keras yields something other than a tuple.

Keras 3 takes `(inputs,)`, `(inputs, targets)` or `(inputs, targets, weights)` from a generator or a `Sequence`.
Keras 2 also took a bare array.

Advice: Yield a tuple: (inputs, targets), or (inputs,).

Before:
    yield features

After:
    yield (features,)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import loader_batches, run_data
from tfnbhelper.rules.finding import Finding, Said, cure, when_said
from tfnbhelper.source import edits


@when_said("the generator must return a tuple")
def find(case: Case, said: Said) -> Finding | None:
    data = run_data(case, "x")
    if not data or not (batches := loader_batches(data)):
        return None
    summary = say("{data} yields {batch}, but Keras 3 takes a tuple.", data=data, batch=batches[0])
    changes = []
    for batch in batches:
        changes += edits.as_tuple(batch) if batch.items[1:] else edits.wrap(batch, "(", ",)")
    return Finding(summary, batches[0], fixes=[cure(say("Make it a tuple"), changes)])
