"""The inputs and the labels have different numbers of samples.

The first axis of every array counts the samples, and must be the same for all. The usual causes are a
reshape that merged samples with features, labels from another split, `train_test_split` unpacked in the wrong
order, and samples on the last axis.

Advice: Give each array one row for each sample. Check the order of train_test_split's results, and add a batch axis
to a single sample.

Before:
    x_train, y_train, x_test, y_test = train_test_split(x, y)

After:
    x_train, x_test, y_train, y_test = train_test_split(x, y)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import when, worded


@when(consumer="samples")
def word(need: Requirement) -> Finding:
    if need.told:
        return worded(need, say("The arrays have different numbers of samples: {sizes}.", sizes=list(need.told)))
    x, y = need.wants, need.has
    summary = say("{x} has {rows} samples, but {y} has {rows_of_y}.", x=x, y=y, rows=x.sizes[0], rows_of_y=y.sizes[0])
    return worded(need, summary, say("the numbers of samples differ"), involved=need.has.origin)
