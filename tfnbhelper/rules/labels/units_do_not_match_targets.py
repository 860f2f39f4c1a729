"""The model has another number of outputs than the targets have columns.

The last layer needs one unit for each class of one-hot labels, and one for each value of a regression target.
The number is often left over from a tutorial with other data.

Advice: Give the last layer as many units as the targets have columns.

Before:
    Dense(10, activation="softmax")  # labels: (n, 6)

After:
    Dense(6, activation="softmax")
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.changes import Change, change_data
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.losses import LossMismatch, loss_mismatch, resize_head, swap_loss
from tfnbhelper.proposals.sizes import correct
from tfnbhelper.proposals.surplus import in_view_of_data
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import uses
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind

_LABEL_MODES = {
    "flow_from_directory": "class_mode",
    "flow_from_dataframe": "class_mode",
    "image_dataset_from_directory": "label_mode",
}


def _encoding(case: Case, found: LossMismatch) -> Finding | None:
    """The model is right, and the labels were encoded with columns that no class uses."""
    used = found.numbers.columns_used if found.numbers else None
    encoders = calls_behind(found.data.ref, "to_categorical", "one_hot")
    units = found.output[-1] or 0
    if not used or not encoders or used[1] - used[0] + 1 != units or used[0] > 1:
        return None
    call = encoders[-1]
    depth = call.arg(1, "num_classes", "depth")
    if used[0] == 0 and depth:
        fitting = correct(case, depth, units)
        summary = say(
            "{labels} is encoded with {columns} columns, but there are only {units} classes.",
            labels=found.data.label,
            columns=found.target[-1],
            units=units,
        )
        same = [
            c.arg(1, "num_classes", "depth")
            for ref in uses(case, found.data)
            for c in calls_behind(ref, call.last_identifier)[-1:]
        ]
        changes = dict.fromkeys(
            e for ref in [depth, *same] if ref for e in correct(case, ref, units, (depth, *filter(None, same))).edits
        )
        return Finding(
            summary, fitting.origin, found.tensors(), [fix(say("Encode {units} classes", units=units), changes)]
        )
    summary = say(
        (
            "The class ids start at 1, so {labels} has an empty first column and one more than the model's {units} "
            "outputs."
        ),
        labels=found.data.label,
        units=units,
    )
    drop = fix(
        "Drop the empty column",
        change_data(case, found.data, Change("{}[..., 1:]")),
        "Predicted classes are then counted from 0 instead of 1.",
    )
    return Finding(summary, call, found.tensors(), [drop]) if used == (1, (found.target[-1] or 0) - 1) else None


def _loader_mode(case: Case, found: LossMismatch) -> Finding | None:
    """One sigmoid output is right for two classes, and the loader made a column for each."""
    if found.family != "binary" or (found.output[-1], found.target[-1]) != (1, 2):
        return None
    loaders = [call for ref in uses(case, found.data) for call in calls_behind(ref, *_LABEL_MODES)[-1:]]
    if not loaders:
        return None
    summary = say(
        "{loader} makes a column for each of the 2 classes, but the model has one output.",
        loader=loaders[0].last_identifier,
    )
    changes = dict.fromkeys(
        e for call in loaders for e in edits.set_argument(call, _LABEL_MODES[call.last_identifier], '"binary"')
    )
    origin = loaders[0].arg(None, _LABEL_MODES[loaders[0].last_identifier]) or loaders[0]
    return Finding(summary, origin, found.tensors(), [fix("Load one label for each sample", changes)])


def find(case: Case) -> Finding | None:
    found = loss_mismatch(case)
    if not found or found.is_metric or found.family == "sparse" or len(found.output) < 2:
        return None
    if not case.is_live and found.target[-1:] == (1,):
        return None  # the text does not tell class ids from one number to predict
    flat = found.one_per_output and found.family == "regression"
    if not flat and (
        len(found.target) != len(found.output)
        or not fits(found.target[:-1], found.output[:-1])
        or found.target[-1] == 1
    ):
        return None
    columns, units = 1 if flat else found.target[-1], found.output[-1]
    if not columns or columns == units or (flat and found.activation == "softmax"):
        return None
    if encoded := _encoding(case, found) or _loader_mode(case, found):
        return encoded
    summary = say(
        "The model has {units} outputs, but {labels} has {columns} for each sample."
        if units != 1
        else "The model has one output, but {labels} has {columns} for each sample.",
        units=units,
        labels=found.data.label,
        columns=columns,
    )
    resized = resize_head(case, found, columns)
    changes = resized.edits if resized else []
    if (
        changes
        and units == 1
        and found.family == "binary"
        and found.numbers
        and found.numbers.one_hot
        and found.activation == "sigmoid"
    ):
        changes += swap_loss(case, found, "categorical") + found.set_activation(case, "softmax")
    origin = resized.origin if resized else found.head_call(case)
    widened = fix(
        say("Give the model {columns} outputs", columns=columns) if columns > 1 else "Give the model one output",
        changes,
    )
    usual = Finding(summary, origin, found.tensors("these must be equal"), [widened])
    return in_view_of_data(case, found.data, found.target, found.output, usual)
