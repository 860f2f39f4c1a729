"""A reshape asks for another number of values than the tensor has.

Reshaping only regroups values, so the sizes must multiply to the number that is there. Usually one
size was mistyped, or was written for other data. To change an image's size, resize it instead. In a record
parser a fixed size works until the first odd record is reached; only you know whether such records should be
resized, padded or written again.

Advice: Take the sizes from the tensor's real shape, with -1 for the number of samples.

Before:
    image = tf.reshape(pixels, [64, 46])  # 4096 pixels

After:
    image = tf.reshape(pixels, [64, 64])
"""

from __future__ import annotations

import math
import re

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.reshapes import fitting_shapes, reshaping
from tfnbhelper.proposals.records import records_differ
from tfnbhelper.proposals.sizes import correct
from tfnbhelper.provenance.case import Case

PRIORITY = -1


def find(case: Case) -> Finding | None:
    found = reshaping(case)
    if not found or not case.evidence.in_framework:
        return None
    if odd := records_differ(case):
        return odd
    scan, function = case.evidence.records, found.call and found.call.function
    mapped = re.search(r"Dataset_map_(\w+?)_\d+", case.message)
    name = getattr(function and function.node, "name", None) or (mapped[1] if mapped else "the map function")
    sentence = "{source} has {values} values, but the reshape to {wants} needs {needs}."
    if -1 in found.wants:
        sentence = "{source} has {values} values, but the reshape to {wants} needs a multiple of {needs}."
    if found.in_dataset:
        who = "Every record" if scan and scan.complete else "A record"
        side = math.isqrt(found.values)
        square = f" ({side} × {side})" if side > 4 and side * side == found.values else ""
        target = "{wants}, which needs {needs}" if len(found.wants) > 1 else "{needs}"
        sentence = f"{who} holds {{values}} values{square}, but {{name}} reshapes it to {target}."
    summary = say(
        sentence,
        source=found.source or "The tensor",
        values=found.values,
        wants=found.wants,
        needs=found.needs,
        name=name,
    )
    caveat = None
    if found.in_dataset and not (scan and scan.complete):
        caveat = say("This holds only if every record has {values} values.", values=found.values)
    origin = found.call or (None if found.in_dataset else case.site)
    fixes: list[FixPlan | None] = []
    shapes = fitting_shapes(found) if len(found.sizes) == len(found.wants) else []
    for shape in shapes[:2]:
        wrong = {ref: new for ref, old, new in zip(found.sizes, found.wants, shape, strict=True) if new and old != new}
        parts = [correct(case, ref, size, tuple(wrong)) for ref, size in wrong.items()]
        if not fixes and len({part.origin for part in parts}) == 1:
            origin = parts[0].origin
        changes = dict.fromkeys(edit for part in parts for edit in part.edits)
        fixes.append(fix(say("Reshape to {shape}", shape=shape), changes, caveat))
    return Finding(summary, origin, found.tensors(), fixes)
