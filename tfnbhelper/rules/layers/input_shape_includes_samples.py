"""The input shape includes the number of samples.

`Input` and `input_shape` describe one sample. Keras adds the batch axis by itself.

Before:
    keras.Input(x_train.shape)

After:
    keras.Input(x_train.shape[1:])
"""

from __future__ import annotations

import re

from tfnbhelper.rules.case import Case
from tfnbhelper.rules.finding import Finding, fix, say
from tfnbhelper.rules.shared.axes import fits
from tfnbhelper.rules.shared.feeding import feeding
from tfnbhelper.rules.shared.layer_inputs import layer_misfit, model_input
from tfnbhelper.rules.shared.models import input_declaration
from tfnbhelper.rules.shared.sizes import is_batch_size, shape_items
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def find(case: Case) -> Finding | None:
    fed, refused = feeding(case), layer_misfit(case)
    if fed:
        declared, data, shown = (
            fed.declaration(case),
            fed.data,
            fed.tensors("the number of samples is not part of the shape", (1,)),
        )
        rows = fed.wants[1] if len(fed.wants) > 1 else 0
        whole = (
            fed.has[:1] == (rows,)
            and (not case.run or case.run.method == "fit")
            and not data.is_dataset
            and bool(case.run)
        )
        batch = rows is None or whole or not fed.model or bool(declared and _names_samples(case, declared))
        if not batch or len(fed.has) < 2 or not fits(fed.has[1:], fed.wants[2:]) or not fed.may_change_model(case):
            return None
        if not fed.model and not (declared and _names_samples(case, declared)):
            return None
    elif refused and refused.rank == len(refused.has) - 1 and not refused.shaper:
        declared, found, shown = input_declaration(case), model_input(case), refused.tensors()
        sample = found.shape[1:] if found and found.shape else None
        if not declared or not (_names_samples(case, declared) or (sample and len(sample) == refused.rank - 1)):
            return None
    else:
        return None
    if not declared:
        return None
    summary = say(
        "The input shape {shape} includes the number of samples, but must describe one sample.", shape=declared
    )
    items = shape_items(declared)
    changes = edits.wrap(resolve(declared), "", "[1:]")
    if items:
        changes = (
            edits.remove_item(items[0]) + edits.wrap(items[1], "", "," * (len(items) == 2)) if len(items) > 1 else []
        )
    return Finding(summary, resolve(declared), shown, [fix("Leave the number of samples out", changes)])


def _names_samples(case: Case, declared: Ref) -> bool:
    made, items = resolve(declared), shape_items(declared)
    if not items:
        return made.word == "shape"
    return (
        bool(re.search(r"^len\(|shape\[0\]$", resolve(items[0]).text))
        or is_batch_size(case, items[0])
        and bool(items[0].name)
    )
