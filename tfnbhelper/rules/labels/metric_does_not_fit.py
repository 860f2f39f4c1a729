"""A metric compares each output with a label of its own, but there is one class id for each sample.

`Precision`, `Recall`, `AUC` and the class `Accuracy` need targets shaped like the predictions. With class ids and a
softmax, use the name "accuracy", which Keras adapts to the labels, and compute the others from the predicted classes.
`MeanIoU` takes scores only with `sparse_y_pred=False`.

Advice: Use metrics=["accuracy"], or one-hot labels for Precision, Recall and AUC.

Before:
    model.compile("adam", "sparse_categorical_crossentropy", metrics=[keras.metrics.Accuracy()])
After:
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
"""

from __future__ import annotations

import re

from tfnbhelper.evidence.losses import loss_family
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import batched
from tfnbhelper.proposals.finding import Finding, choice, fix, tensor
from tfnbhelper.proposals.mismatches.losses import LossMismatch, loss_mismatch
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.provenance.layers import building_calls
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def _name(metric: Ref) -> str:
    made = resolve(metric)
    return str(made.literal or made.last_identifier)


def _for_each_output(name: str) -> bool:
    return loss_family(name) == "binary" or name.startswith(("F1", "FBeta", "f1", "True", "False"))


def _running_operation(case: Case) -> str:
    """The type of an operation of Keras's own that failed in a running graph, outside the model and the loss."""
    op, model = case.op, case.run.model if case.run else None
    if not op or not model or op.direct or op.in_dataset or re.search(f"loss|{re.escape(model.name)}", op.node):
        return ""
    return op.type


def _in_running_graph(case: Case) -> LossMismatch | None:
    metric = {"Equal": "Accuracy", "LogicalAnd": "Precision"}.get(_running_operation(case))
    data, model = run_data(case, "y") if metric else None, case.run.model if case.run else None
    output = model.outputs[0].shape if model and len(model.outputs) == 1 else None
    if not metric or not data or not data.shape or not output:
        return None
    return LossMismatch(data, batched(data.shape), output, metric, True, model, building_calls(case))


def _iou_of_scores(case: Case) -> Finding | None:
    """These take class ids as predictions, unless they are told otherwise."""
    inside = case.loss.name.endswith("IoU") if case.loss else _running_operation(case) == "Pack"
    if not inside or not case.run or not case.match_message("Dimensions|[Ss]hape"):
        return None
    outputs = case.run.model.outputs
    made = next(reversed(building_calls(case, "MeanIoU", "IoU")), None)
    classes = case.integer(made.arg(0, "num_classes")) if made else None
    if not made or len(outputs) != 1 or (outputs[0].shape or (0,))[-1] != classes or made.arg(None, "sparse_y_pred"):
        return None
    summary = say("{metric} takes class ids, but the model gives a score for each class.", metric=made.last_identifier)
    changes = edits.set_argument(made, "sparse_y_pred", "False")
    return Finding(summary, made, [tensor("model output", outputs[0])], [fix("Tell it that they are scores", changes)])


def find(case: Case) -> Finding | None:
    if iou := _iou_of_scores(case):
        return iou
    found = loss_mismatch(case) or _in_running_graph(case)
    if not found or not found.is_metric or not found.one_per_output or found.output[-1] == 1:
        return None
    exact = found.loss.lower() == "accuracy"
    if not exact and not _for_each_output(found.loss):
        return None
    compiles = [call for call in found.calls if call.last_identifier == "compile"]
    given = compiles[-1].arg(None, "metrics") if compiles else None
    metrics = resolve(given).items if given else []
    wrong = [m for m in metrics if (resolve(m).last_identifier == "Accuracy" if exact else _for_each_output(_name(m)))]
    if not wrong and not case.loss:
        return None
    summary = say(
        "The metric {metric} needs a label for each of the {units} outputs, but {labels} has one for each sample.",
        metric=_name(wrong[0]) if wrong else found.loss,
        units=found.output[-1],
        labels=found.data.label,
    )
    if exact:
        repair = fix("Let Keras choose the accuracy", [e for ref in wrong for e in edits.replace(ref, '"accuracy"')])
    else:
        names = [_name(metric) for metric in wrong]
        cost = say("Training no longer reports {names}.", names=names)
        repair = choice(say("Leave {names} out", names=names), edits.remove_items(wrong), cost)
    return Finding(summary, next(iter(wrong), case.site), found.tensors(), [repair])
