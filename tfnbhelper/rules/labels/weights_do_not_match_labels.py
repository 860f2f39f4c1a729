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
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.mismatches.losses import label_numbers
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve


def find(case: Case) -> Finding | None:
    call = case.run_call
    classes, samples = (call.arg(None, name) if call else None for name in ("class_weight", "sample_weight"))
    value = case.value(classes)
    made_as_array = classes and resolve(classes).last_identifier in ("array", "asarray", "compute_class_weight")
    if (
        classes
        and (
            value.kind in ("array", "list", "tuple")
            if value
            else made_as_array or case.match_message("`class_weight` must")
        )
        and case.match_message(
            r"has no attribute '(get|keys|items)'|truth value of an array|indices must be|`class_weight` must be"
        )
    ):
        summary = say(
            "class_weight must be a dict from class id to weight, but {weights} is a sequence.", weights=classes
        )
        return Finding(
            summary,
            classes,
            [tensor(classes, value)],
            [fix("Make it a dict", edits.fill(classes, "dict(enumerate({}))"))],
        )
    if classes and case.match_message(
        r"`class_weight` (is only|not) supported|Expected `class_weight` to be a dict with keys"
    ):
        return Finding(
            say("{weights} does not fit these labels: {gist}", weights=classes, gist=gist(case.message)), classes
        )
    value, labels = case.value(samples), run_data(case, "y")
    if (
        not samples
        or not value
        or not value.length
        or not labels
        or not labels.shape
        or not case.match_message("cardinality|same number of samples")
    ):
        return None
    inputs, numbers = run_data(case, "x"), label_numbers(labels)
    if value.length == labels.shape[0] or not inputs or (inputs.shape or (0,))[0] != labels.shape[0]:
        return None
    summary = say(
        "{weights} has {count} values, but sample_weight needs one for each of the {rows} samples.",
        weights=samples,
        count=value.length,
        rows=labels.shape[0],
    )
    per_class = numbers and value.length in (numbers.distinct if not numbers.one_hot else labels.shape[-1],)
    changes = edits.replace(samples.parent, f"class_weight=dict(enumerate({samples.text}))") if per_class else []
    return Finding(
        summary,
        samples,
        [tensor(samples, value), tensor(labels.label, labels.value)],
        [fix("Pass them as class weights", changes)],
    )
