"""`fit` or `evaluate` gets no labels.

The loss needs targets: as `y` beside arrays, or as the second part of each element of a dataset or generator.
An autoencoder's targets are its inputs. A dataset brings its own labels, so `y` cannot be given beside one.

Advice: Pass the labels too. An autoencoder takes its inputs as labels.

Before:
    autoencoder.fit(images)

After:
    autoencoder.fit(images, images)
"""

from __future__ import annotations

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import change_data
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import part_of, run_data
from tfnbhelper.source import edits


def find(case: Case) -> Finding | None:
    data, call = run_data(case, "x"), case.run_call
    if data and call and case.match_message(r"`y` should not be passed|`y` argument is not supported when using"):
        if data.is_dataset and part_of(data.whole, "y"):
            return None  # it has its labels, and only the argument is too much
        return Finding(say("{data} must bring its own labels, so fit takes no y beside it.", data=data.label), call)
    in_loss = any(
        f.in_keras and f.function in ("compute_loss", "_validate_target_and_loss") for f in case.evidence.frames
    )
    step = case.evidence.step
    if not case.run or not data or not in_loss or case.run.y or "y" in step or "x" not in step:
        return None
    if case.run.validating:
        sentence = "validation_data gets only inputs from {data}, but the loss needs targets too."
        return Finding(say(sentence, data=data.label), data.ref or call, [tensor(data.label, data.value)])
    summary = say(
        "{method} gets only inputs from {data}, but the loss needs targets too.",
        method=case.run.method,
        data=data.label,
    )
    outputs = case.run.model.outputs
    changes: list[Edit] = []
    if data.ref and data.shape and len(outputs) == 1 and (outputs[0].shape or ())[1:] == data.shape[1:]:
        changes = (
            change_data(case, data, "{}.map(lambda x: (x, x))", keep=True)
            if data.is_dataset
            else edits.wrap(data.ref, "", f", {'y=' * (data.ref not in (call.args if call else []))}{data.ref.text}")
        )
    origin = data.origin if data.is_dataset else call
    return Finding(
        summary,
        origin,
        [tensor(data.label, data.value)],
        [fix("Use the inputs as targets, as an autoencoder does", changes)],
    )
