"""A TFRecord feature is stored with another length, type or name than the parser asks for.

`FixedLenFeature` must give exactly the number of values and the type that were written. `[]` means one value.

Advice: Give the parser the name, type and length with which the feature was written.

Before:
    "tokens": tf.io.FixedLenFeature([16], tf.int64)  # 10 were written

After:
    "tokens": tf.io.FixedLenFeature([10], tf.int64)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare, count
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.sizes import correct_shape
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import pipeline_calls
from tfnbhelper.rules.records import records_differ
from tfnbhelper.source import edits

_STORED = {"float": "float32", "int64": "int64", "string": "string", "bytes": "string"}


def find(case: Case) -> Finding | None:
    said = case.match_message(
        r"(?:Key|Feature): (\S+?)[.,]? .{0,60}(Can't parse serialized Example|is required but could not be found"
        r"|Data types don't match|Number of \w+ values != expected)"
    )
    scan = case.evidence.records
    if not said:
        return None
    if odd := records_differ(case):
        return odd
    key = said[1]
    features = [
        c
        for c in [*pipeline_calls(case, "FixedLenFeature"), *case.relevant_nodes(ast.Call)]
        if c.last_identifier == "FixedLenFeature"
    ]
    feature = next(
        (
            c
            for c in features
            if c in c.parent.children("values")
            and c.parent.children("keys")[c.parent.children("values").index(c)].literal == key
        ),
        None,
    )
    if "required" in said[2]:
        return Finding(say("The records have no feature {key!r}.", key=key), feature)
    stored = case.match_message(r"Data type: (\w+) but expected type: (\w+)")
    if stored or "types" in said[2]:
        dtype = feature.arg(1, "dtype") if feature and stored else None
        change = edits.replace(dtype, f"{case.tf}.{_STORED.get(stored[1], stored[1])}") if dtype and stored else []
        summary = say("The feature {key!r} is stored with another type than the parser asks for.", key=key)
        return Finding(summary, feature, fixes=[fix("Ask for the stored type", change)])
    shape = feature.arg(0, "shape") if feature else None
    value = case.value(shape)
    wants = value.as_shape if value else None
    if not scan or not shape or wants is None:
        return Finding(
            say("The feature {key!r} is stored with another length or type than the parser asks for.", key=key),
            feature,
        )
    (length,) = scan.sizes
    summary = say(
        "The records store {length} values under {key!r}, but the parser asks for {wants}.",
        length=length,
        key=key,
        wants=count(wants),
    )
    fitting = correct_shape(case, shape, wants, (length,)) if wants else None
    changes = fitting.edits if fitting and len(wants) == 1 else edits.replace(shape, f"[{length}]")
    shown = compare(tensor("stored", (length,)), tensor("asked for", wants))
    return Finding(
        summary,
        fitting.origin if fitting else shape,
        shown,
        [fix(say("Ask for {length} values", length=length), changes)],
    )
