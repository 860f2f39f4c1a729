"""`to_categorical` gets a class id beyond its number of classes.

With n classes the ids run from 0 to n - 1. Ids that start at 1 must be shifted first.

Advice: Number the classes from 0, or make num_classes larger than the largest id.

Before:
    keras.utils.to_categorical(y, 3)  # ids 1, 2, 3
After:
    keras.utils.to_categorical(y - 1, 3)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.sizes import correct
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import following_calls
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    said = case.match_message(r"index (\d+) is out of bounds for axis 1 with size (\d+)")
    call = case.call("to_categorical") if said and case.evidence.in_framework else None
    labels, size = (call.arg(0, "x", "y"), call.arg(1, "num_classes")) if call else (None, None)
    if not said or not call or not labels or not size:
        return None
    classes = int(said[2])
    inner = [f.value("x") or f.value("y") for f in case.evidence.frames if f.function == "to_categorical"]
    value = next((v for v in (case.value(labels), *inner) if v and v.statistics), None)
    numbers = value.statistics if value else None
    summary = say(
        "{labels} has the id {id}, but {classes} classes allow only 0 to {last}.",
        labels=labels,
        id=numbers.high if numbers else said[1],
        classes=classes,
        last=classes - 1,
    )
    shown = [tensor(labels, value)]
    if not value or not numbers or numbers.sampled or numbers.low is None or numbers.high is None:
        return Finding(summary, call, shown)
    if numbers.low > 0 and numbers.high - numbers.low == classes - 1:
        same = [c for c in following_calls(case, call) if c.last_identifier == call.last_identifier and c.args]
        same = [c.args[0] for c in same if case.integer(c.arg(1, "num_classes")) == classes]
        code = f"{case.np}.asarray({{}})" if value.kind == "list" else "{}"
        changes = [e for ref in dict.fromkeys([labels, *same]) for e in edits.fill(ref, f"{code} - {int(numbers.low)}")]
        cost = say("Predicted classes are then counted from 0 instead of {low}.", low=numbers.low)
        return Finding(summary, call, shown, [fix("Shift the ids to start at 0", changes, cost)])
    if numbers.distinct == classes == 2 and numbers.low == 0:
        marked = fix(
            say("Read {high} as class 1", high=numbers.high), edits.fill(labels, f"{{}} // {int(numbers.high)}")
        )
        return Finding(summary, call, shown, [marked])
    if numbers.distinct != numbers.high + 1:
        return Finding(summary, call, shown)
    more = correct(case, size, int(numbers.high) + 1)
    return Finding(summary, more.origin, shown, [fix(say("Encode {n} classes", n=numbers.high + 1), more.edits)])
