"""`class_weight` or `sample_weight` does not have the form that `fit` needs.

`class_weight` is a dict from each class id to its weight; scikit-learn's `compute_class_weight` gives an array.
`sample_weight` has one value for each sample.

Advice: Give class_weight as a dict from each class id to its weight, and sample_weight with one entry for each
sample.

Before:
    model.fit(x, y, class_weight=weights)  # an array

After:
    model.fit(x, y, class_weight=dict(enumerate(weights)))
"""

from __future__ import annotations

from tfnbhelper.evidence.messages import gist
from tfnbhelper.library.calls import argument, is_call
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.provenance.requirements.readers import requirement_of
from tfnbhelper.rules.finding import Finding, cure_if, tensor, tensor_of, tensors_at
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_NO_DICT = r"has no attribute '(get|keys|items)'|truth value of an array|indices must be|`class_weight` must be"


def find(case: Case) -> Finding | None:
    if classes := argument(case.run_call, "class_weight"):
        return _of_classes(case, classes)
    samples = argument(case.run_call, "sample_weight")
    return _of_samples(case, samples) if samples and case.match_message("cardinality|same number of samples") else None


def _of_classes(case: Case, weights: Ref) -> Finding | None:
    kind = case.kind(weights)
    is_array = (
        is_call(resolve(weights), "array", "asarray", "compute_class_weight") or "`class_weight` must" in case.message
    )
    if case.match_message(_NO_DICT) and (kind in ("array", "list", "tuple") if kind else is_array):
        summary = say(
            "class_weight must be a dict from class id to weight, but {weights} is a sequence.", weights=weights
        )
        is_in_order = is_call(resolve(weights), "compute_class_weight") or resolve(weights).literal
        plan = cure_if(is_in_order, say("Make it a dict"), edits.fill(weights, "dict(enumerate({}))"))
        return Finding(summary, weights, tensors_at(case, weights), [plan])
    if case.match_message(r"`class_weight` (is only|not) supported|Expected `class_weight` to be a dict with keys"):
        return Finding(
            say("{weights} does not fit these labels: {gist}", weights=weights, gist=gist(case.message)), weights
        )
    return None


def _of_samples(case: Case, weights: Ref) -> Finding | None:
    value = case.value(weights)
    labels = run_data(case, "y")
    if not value or not labels or not labels.shape or value.length in (None, labels.shape[0]):
        return None
    summary = say(
        "{weights} has {count} values, but sample_weight needs one for each of the {rows} samples.",
        weights=weights,
        count=value.length,
        rows=labels.shape[0],
    )
    found = Finding(summary, weights, [tensor(weights, value), tensor_of(labels)])
    need = requirement_of(case)
    return found if not need or need.told else None  # otherwise the inputs and the labels differ too
