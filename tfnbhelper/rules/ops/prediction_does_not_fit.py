"""What a model gave has another shape than NumPy, pandas, scikit-learn or Matplotlib needs here.

`predict` gives one row for each sample, also for a single sample, and one column for each output, also for a single
output. A generator that is read for fewer steps than it has gives fewer rows.

Advice: Print the prediction's shape. Take row [0] for one sample, .ravel() for one output, and argmax(axis=1) for a
class.

Before:
    plt.imshow(decoder.predict(code))

After:
    plt.imshow(decoder.predict(code)[0])
"""

from __future__ import annotations

import ast

from tfnbhelper.evidence.messages import gist
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import is_model
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref

PRIORITY = -5
_ABOUT_SHAPES = (
    r"(?i)shape|dimension|broadcast|inconsistent numbers of samples|same size|\dD array|dim \d|length|mix of"
    r"|size[- ]1 arrays|only (integer scalar|length-1) arrays|truth value of an array|unhashable type: 'numpy"
    r"|unsupported format string passed to numpy"
)


def _from_a_model(case: Case, ref: Ref) -> bool:
    return any(is_model(case, call.receiver) for call in calls_behind(ref, "predict", "predict_on_batch"))


def find(case: Case) -> Finding | None:
    if case.evidence.in_framework or not case.site or not case.match_message(_ABOUT_SHAPES):
        return None
    if case.error not in ("ValueError", "TypeError", "IndexError") or case.evidence.reload_of:
        return None
    names = [
        ref
        for ref in case.candidates(ast.Name)
        if not ref.is_store and case.kind(ref) in (None, "array", "tensor", "list", "table")
    ]
    predicted = next((ref for ref in names if _from_a_model(case, ref)), None)
    if not predicted:
        return None
    value = case.value(predicted)
    shape = f" and is {value.shape}" if value and value.shape is not None else ""
    summary = say(
        "{name} comes from a model's predict{shape}, which does not fit here: {gist}",
        name=predicted,
        shape=shape,
        gist=gist(case.message),
    )
    return Finding(
        summary,
        calls_behind(predicted, "predict", "predict_on_batch")[-1],
        [tensor(ref, case.value(ref)) for ref in dict.fromkeys([predicted, *names])],
    )
