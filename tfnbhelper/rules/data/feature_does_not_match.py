"""A TFRecord feature is stored with another length, type or name than the parser asks for.

`FixedLenFeature` must give exactly the number of values and the type that were written. `[]` means one value.

Advice: Give the parser the name, type and length with which the feature was written.

Before:
    "tokens": tf.io.FixedLenFeature([16], tf.int64)  # 10 were written

After:
    "tokens": tf.io.FixedLenFeature([10], tf.int64)
"""

from __future__ import annotations

from tfnbhelper.library.calls import argument, is_call
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare, count
from tfnbhelper.proposals.size_edits import correct_shape
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import pipeline_calls
from tfnbhelper.rules.finding import Finding, Said, cure_if, tensor, when_said
from tfnbhelper.rules.records import records_differ
from tfnbhelper.source.refs import Ref


def _feature(case: Case, key: str) -> Ref | None:
    for call in pipeline_calls(case, "FixedLenFeature") + case.all_calls():
        for name, value in zip(call.parent.children("keys"), call.parent.children("values"), strict=False):
            if name.literal == key and is_call(value, "FixedLenFeature"):
                return value
    return None


@when_said(
    r"(?:Key|Feature): (\S+?)[.,]? .{0,60}(Can't parse serialized Example|is required but could not be found"
    r"|Data types don't match|Number of \w+ values != expected)"
)
def find(case: Case, said: Said) -> Finding | None:
    if odd := records_differ(case):
        return odd
    key, scan = said[1], case.evidence.records
    feature = _feature(case, key)
    if "required" in said[2]:
        return Finding(say("The records have no feature {key!r}.", key=key), feature)
    shape = argument(feature, "shape")
    wants = case.facts(shape).as_shape
    if "types" in said[2] or not scan or not shape or wants is None:
        summary = say("The feature {key!r} is stored with another length or type than the parser asks for.", key=key)
        return Finding(summary, feature)
    stored = tuple(scan.sizes)
    summary = say(
        "The records store {length} values under {key!r}, but the parser asks for {wants}.",
        length=stored[0],
        key=key,
        wants=count(wants),
    )
    fitting = correct_shape(case, shape, wants, stored)
    plan = cure_if(scan.complete and len(wants) <= 1, say("Ask for {length} values", length=stored[0]), fitting.edits)
    return Finding(
        summary, fitting.origin, compare(tensor(say("stored"), stored), tensor(say("asked for"), wants)), [plan]
    )
