"""A metric compares each output with a label of its own, but there is one class id for each sample.

`Precision`, `Recall`, `AUC` and the class `Accuracy` need targets shaped like the predictions. With class ids and a
softmax, use the name "accuracy", which Keras adapts to the labels, and compute the others from the predicted classes.
`MeanIoU` takes scores only with `sparse_y_pred=False`.

Advice: Use metrics=["accuracy"], or one-hot labels for Precision, Recall and AUC.

Before:
    model.compile("adam", "sparse_categorical_crossentropy", metrics=[keras.metrics.Accuracy()])
After:
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
"""

from __future__ import annotations

from tfnbhelper.proposals.proposal import Proposal
from tfnbhelper.provenance.requirements.requirement import Requirement
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.mismatch_words import worded


def word(need: Requirement, best: Proposal | None) -> Finding | None:
    if need.flaw == "scores":
        return worded(need, need.say("{name} takes class ids, but the model gives a score for each class."))
    if need.consumer != "metric" or need.flaw != "one label":
        return None
    summary = need.say(
        "The metric {name} needs a label for each of the {units} outputs, but {data} has one for each sample.",
        units=need.wants.width,
    )
    return worded(need, summary, origin=need.site)
