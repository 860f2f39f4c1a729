"""The records of a dataset are not all of one size, but the parser assumes that they are.

A fixed reshape or `FixedLenFeature` works until the first odd record is reached, which may be deep into an
epoch. Only you know whether the odd records should be resized, padded or written again.

Before:
    image = tf.reshape(pixels, (92, 50))

After:
    image = tf.image.resize(tf.reshape(pixels, (height, width, 1)), (92, 50))  # sizes stored in the record
"""

from __future__ import annotations

from tfnbhelper.rules.case import Case
from tfnbhelper.rules.finding import Finding, say, tensor
from tfnbhelper.rules.shared.reshapes import reshaping


def find(case: Case) -> Finding | None:
    scan = case.evidence.records
    if not scan or len(scan.sizes) < 2:
        return None
    usual, odd, *_ = sorted(scan.sizes, key=lambda size: -scan.sizes[size])
    total, first = sum(scan.sizes.values()), scan.first_of[odd]
    sentence = "The records differ in size: {first} has {odd:,} values; {many:,} of {total:,} have {usual:,}."
    if scan.sizes[usual] == total - 1:
        sentence = "The records differ in size: {first} has {odd:,} values; the other {many:,} have {usual:,}."
    summary = say(sentence, first=first, odd=odd, many=scan.sizes[usual], total=total, usual=usual)
    found = reshaping(case)
    shown = found.tensors() if found else [tensor(first, (odd,)), tensor("most records", (usual,))]
    return Finding(summary, (found and found.call) or case.site, shown)
