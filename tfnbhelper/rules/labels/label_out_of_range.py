"""A class id is outside the range that the model's outputs cover.

With n outputs, the sparse loss accepts the ids 0 to n - 1. Ids that start at 1 must be shifted, and a head with
too few units widened. A single sigmoid output goes with the binary loss. On a GPU this fault raises nothing,
and the loss becomes NaN.

Advice: Number the classes from 0, and give the last layer one unit for each.

Before:
    model.fit(x, y)  # three outputs, and ids 1, 2, 3

After:
    model.fit(x, y - 1)
"""

from __future__ import annotations

from tfnbhelper.evidence.statistics import Statistics
from tfnbhelper.model.diagnosis import TensorInfo
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.proposals.changes import Change, change_data
from tfnbhelper.proposals.finding import Finding, choice, fix, tensor
from tfnbhelper.proposals.mismatches.losses import LossMismatch, loss_mismatch, loss_refs, resize_head, swap_loss
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, loader_part, run_data
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind

_SPARE_OUTPUTS = "The model gets outputs for ids that never occur."


def _all_labels(case: Case, found: LossMismatch, seen: list[int]) -> Statistics | None:
    """A batch need not have every class, so the array that it came from is asked first."""
    source = case.value(found.data.origin)
    numbers = source.statistics if source and source.is_tensor else None
    covers = numbers and numbers.whole and (numbers.low or 0) <= min(seen) and max(seen) <= (numbers.high or 0)
    return numbers if covers else found.numbers


def _not_classes(case: Case, found: LossMismatch, shown: list[TensorInfo | None]) -> Finding:
    summary = say(
        "{labels} holds fractions, but {loss} takes them for class ids.", labels=found.data.label, loss=found.loss
    )
    named = loss_refs(case, found)
    changes = [edit for ref in named if isinstance(ref.literal, str) for edit in edits.set_string(ref, "mse")]
    changes += found.set_activation(case, "linear") * bool(changes)
    regression = choice(
        "Predict the numbers themselves", changes * (found.output[-1] == 1), "The model then does regression."
    )
    return Finding(summary, next(iter(named), None), shown, [regression])


def _white_mask(case: Case, labels: Data | None, white: int, summary: str) -> Finding:
    """A mask that was read as a picture has black and white, and not 0 and 1."""
    part = (loader_part(labels) or labels.ref) if labels else None
    readers = calls_behind(part, "open", "imread", "load_img", "decode_png", "decode_image")
    changes = change_data(case, labels, Change(f"{{}} // {white}"), keep=True) if labels else []
    origin = readers[-1] if readers else labels.origin if labels else None
    return Finding(summary, origin, fixes=[fix("Read white as class 1", changes)])


def _renumbered(case: Case, labels: Data) -> FixPlan | None:
    """Where the ids are used, if they are an array there, or else where they are made."""
    title, consequence = "Number the classes from 0", "Predictions are then positions in class_ids."
    made, ranks = labels.origin, f"{case.np}.searchsorted(class_ids, {{}})"
    if labels.ref and not labels.is_dataset and not labels.ref.function and labels.ref.top != (made and made.top):
        if labels.whole and labels.whole.kind in ("array", "table"):
            changes = edits.insert_before(case.top or labels.ref, f"class_ids = {case.np}.unique({labels.ref.text})")
            return fix(title, changes + change_data(case, labels, ranks, keep=True), consequence)
    targets = made.statement.children("targets") if made else []
    if not made or len(targets) != 1 or not (name := targets[0].name):
        return None
    code = f"class_ids = {case.np}.unique({name})\n{name} = {ranks.format(name)}"
    return fix(title, edits.insert_after(made, code), consequence)


def find(case: Case) -> Finding | None:
    said = case.match_message(
        r"label value of (-?\d+) which is outside the valid range of \[0, (\d+)\)(?:\.\s+Label values: ([-\d ]+))?"
    )
    if not said:
        return None
    units, found = int(said[2]), loss_mismatch(case)
    seen = [int(word) for word in (said[3] or said[1]).split() if word != "-"]
    numbers = _all_labels(case, found, seen) if found else None
    low, high = (int(numbers.low or 0), int(numbers.high or 0)) if numbers else (min(seen), max(*seen, int(said[1])))
    labels = found.data.label if found else "the target"
    sentence = (
        "{labels} has ids from {low} to {high}, but {units} outputs allow only 0 to {last}."
        if numbers
        else "{labels} has the id {id}, but {units} outputs allow only 0 to {last}."
    )
    summary = say(sentence, labels=labels, low=low, high=high, units=units, last=units - 1, id=said[1])
    if units == 2 and int(said[1]) in (255, 65535) and set(seen) <= {0, int(said[1])}:
        return _white_mask(case, found.data if found else run_data(case, "y"), int(said[1]), summary)
    if not found:
        return Finding(summary, None)
    shown = [found.tensors()[0], mark(tensor("model output", found.output), -1)]
    if units == 1 and (low, high) == (0, 1) and found.activation == "sigmoid":
        summary = say("One sigmoid output goes with binary_crossentropy, but the loss is {loss}.", loss=found.loss)
        return Finding(
            summary,
            next(iter(loss_refs(case, found)), case.site),
            shown,
            [fix("Use the binary loss", swap_loss(case, found, "binary"))],
        )
    if numbers and not numbers.whole and found.data.ref:
        return _not_classes(case, found, shown)
    widened = resize_head(case, found, high + 1) if low >= 0 else None
    wider = fix(
        say("Give the model {count} outputs", count=high + 1),
        widened.edits if widened else None,
        "The model gets an output for class 0, which never occurs." if low > 0 and numbers else None,
    )
    if low != 0 and high - low == units - 1:
        shift = Change(f"{{}} - {low}" if low > 0 else f"{{}} + {-low}")
        moved = fix(
            "Shift the ids to start at 0",
            change_data(case, found.data, shift),
            say("Predicted classes are then counted from 0 instead of {low}.", low=low),
        )
        return Finding(summary, found.data.origin, shown, [moved, wider])
    if numbers and numbers.distinct == units:
        gapless = choice("Give the model an output for every id", widened.edits if widened else None, _SPARE_OUTPUTS)
        return Finding(summary, found.data.origin, shown, [_renumbered(case, found.data), gapless])
    return Finding(summary, widened.origin if widened else found.data.origin, shown, [wider])
