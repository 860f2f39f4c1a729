"""The input shape includes the number of samples.

`Input` and `input_shape` describe one sample. Keras adds the batch axis by itself.

Advice: Give the shape of one sample: x.shape[1:].

Before:
    keras.Input(x_train.shape)

After:
    keras.Input(x_train.shape[1:])
"""

from __future__ import annotations

import ast
import re

from tfnbhelper.model.diagnosis import TensorInfo
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.inputs import InputMismatch, input_mismatch
from tfnbhelper.proposals.mismatches.layers import layer_misfit
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.provenance.layers import input_declaration
from tfnbhelper.provenance.sizes import is_batch_size, shape_items
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def _names_samples(case: Case, declared: Ref) -> bool:
    """Whether a shape's first size is that of some data, and not of one sample."""
    items = shape_items(declared)
    if not items:
        return resolve(declared).last_identifier == "shape"
    size = case.integer(items[0])
    arrays = [v for ref in case.relevant_nodes(ast.Name) if (v := case.variable(ref.text)) and v.kind == "array"]
    if size != 1 and any(v.shape and v.shape[0] == size and len(v.shape) == len(items) for v in arrays):
        return True
    counts = re.search(r"^len\(|shape\[0\]$", resolve(items[0]).text)
    return bool(counts or (items[0].name and is_batch_size(case, items[0])))


def _at_model(case: Case, fed: InputMismatch) -> tuple[Ref | None, list[TensorInfo | None]]:
    declared = fed.declaration(case)
    trains = fed.may_change_model(case) and (not case.run or case.run.method == "fit")
    if not declared or not trains or len(fed.has) < 2 or not fits(fed.has[1:], fed.wants[2:]):
        return None, []
    if fed.wants[1] is not None and not _names_samples(case, declared):
        return None, []
    return declared, fed.tensors("the number of samples is not part of the shape", (1,))


def _at_layer(case: Case) -> tuple[Ref | None, list[TensorInfo | None]]:
    refused = layer_misfit(case)
    if not refused or refused.rank != len(refused.has) - 1 or (refused.shaper and not refused.shaper.is_a("Embedding")):
        return None, []
    declared, data = input_declaration(case), model_input(case)
    value = case.value(declared)
    longer = data and data.shape and value and (value.as_shape or ())[1:] == data.shape[1:]
    return (declared if declared and (longer or _names_samples(case, declared)) else None), refused.tensors()


def find(case: Case) -> Finding | None:
    declared, shown = _at_model(case, fed) if (fed := input_mismatch(case)) else _at_layer(case)
    if not declared:
        return None
    summary = say("The input shape {shape} includes the number of samples, but must describe one.", shape=declared)
    items = shape_items(declared)
    changes = edits.wrap(resolve(declared), "", "[1:]")
    if items:
        rest = ", ".join(item.text for item in items[1:]) + "," * (len(items) == 2)
        changes = edits.replace(items[0].parent, f"({rest})")
    return Finding(summary, resolve(declared), shown, [fix("Leave the number of samples out", changes)])
