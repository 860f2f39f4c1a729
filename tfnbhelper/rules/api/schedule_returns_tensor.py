"""The function of a `LearningRateScheduler` returns a tensor, where Keras 3 needs a float.

Keras 2 took a tensor too, and its own example used `tf.math.exp`.

Advice: Return float(rate).

Before:
    return rate * tf.math.exp(-0.1)
After:
    return float(rate * tf.math.exp(-0.1))
"""

from __future__ import annotations

from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.old_code import old_code_finding


def find(case: Case) -> Finding | None:
    return old_code_finding(case, "schedule-returns-tensor")
