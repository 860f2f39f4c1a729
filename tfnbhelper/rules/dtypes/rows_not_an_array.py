"""The data is a list of rows, or rows of different lengths, and not one array.

Keras takes arrays and tensors; a Python list means several inputs. Rows of one length only need stacking. Rows
of different lengths, such as tokenised sentences, must be padded first.

Advice: Pad the rows to one length, and wrap lists in np.array.

Before:
    model.fit(sequences, labels)

After:
    model.fit(keras.utils.pad_sequences(sequences), np.array(labels))
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import change_data
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import ROLES, run_data
from tfnbhelper.provenance.unconverted import holds_text, unconverted


def find(case: Case) -> Finding | None:
    given = unconverted(case)
    if case.run and case.match_message(
        r"expects? 1 input\(s\), but it received \d\d+|`validation_split` is only supported"
        r"|Data cardinality is ambiguous"
    ):
        given = list(filter(None, (run_data(case, role) for role in ROLES)))
    many_inputs = bool(case.run and len(case.run.model.inputs) > 1)
    many_outputs = bool(case.run and len(case.run.model.outputs) > 1)
    loose = [
        data
        for data in given
        if data.value
        and not holds_text(data.value)
        and not (many_inputs if data.role == "x" else many_outputs)
        and (
            data.value.kind == "list"
            and ((data.value.length or 0) > 3 or not data.value.leaves)
            or (data.value.dtype == "object" and data.value.lengths)
        )
    ]
    loose = [
        data
        for data in loose
        if case.run or (data.value and (len(data.value.lengths) > 1 or data.value.kind != "list"))
    ]
    if not loose:
        return None
    changes, cost, first = [], None, loose[0]
    for data in {data.role: data for data in reversed(loose)}.values():
        lengths = data.value.lengths if data.value else []
        code = f"{case.np}.array({{}})" if data.value and data.value.kind == "list" else f"{case.np}.array(list({{}}))"
        if len(lengths) > 1:
            inputs = case.run.model.inputs if case.run else []
            longest = max((inputs[0].shape or (0, 0))[1] or 0 if inputs else 0, lengths[-1])
            numbers = data.value.items[0].statistics if data.value and data.value.items else None
            dtype = "" if numbers and numbers.whole else ', dtype="float32"'
            code, first = f"{case.keras}.utils.pad_sequences({{}}, maxlen={longest}{dtype})", data
            cost = say(
                "Rows shorter than {longest} get zeros in front, which the model sees unless it masks them.",
                longest=longest,
            )
        changes += change_data(case, data, code)
    lengths = first.value.lengths if first.value else []
    sentence = (
        "The rows of {data} have from {short} to {long} values, so they cannot form one tensor."
        if cost
        else "{data} is a sequence of Python objects, and not one array of numbers."
    )
    summary = say(sentence, data=first.label, short=min(lengths, default=0), long=max(lengths, default=0))
    return Finding(
        summary,
        first.origin,
        fixes=[fix("Pad the rows to one length" if cost else "Make it an array", changes, cost)],
    )
