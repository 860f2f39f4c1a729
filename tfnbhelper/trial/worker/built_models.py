"""A cell that only builds a model shows little, so the model is called too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tfnbhelper.evidence.models import Model
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.message import Message, say
from tfnbhelper.trial.worker.few_rows import is_heavy
from tfnbhelper.trial.worker.libraries import tf
from tfnbhelper.trial.worker.meaning_checks import MeaningChecks
from tfnbhelper.trial.worker.replay import in_brief

_BATCH_SIZES = (2, 3)


def _has_free_batch(model: Model) -> bool:
    """Where other sizes are free too, any that we made up might not suit it."""
    shapes = [given.shape or (0,) for given in model.inputs if given.dtype != "string"]
    return bool(shapes) and len(shapes) == len(model.inputs) and all(s[0] is None and None not in s[1:] for s in shapes)


def _fault_of(model: Model, rows: int) -> Message | None:
    # Fractions, since zeros would make a matrix singular. As ids they become 0.
    batch = [tf.cast(tf.random.uniform((rows, *(given.shape or ())[1:])), given.dtype) for given in model.inputs]
    try:
        outputs: Any = model.live(batch if len(batch) > 1 else batch[0])
    except Exception as error:
        return say("the model then fails on a batch of {rows}, with {error}", rows=rows, error=in_brief(error))
    declared = zip(Value.of(outputs).leaves, model.outputs, strict=False)
    if any(
        (wanted.shape or (0,))[0] is not None and (output.shape or ())[:1] not in ((), (rows,))
        for output, wanted in declared
    ):
        return say("the model then gives a fixed number of rows, whatever its batch")
    return None


def called_at_two_batch_sizes(
    namespace: Mapping[str, Any], before: Mapping[str, Any], checks: MeaningChecks
) -> Message | None:
    """What is wrong with the last model that the cell has made, if anything."""
    made = [
        Model(obj) for name, obj in namespace.items() if Value.of(obj).kind == "model" and before.get(name) is not obj
    ]
    for model in [model for model in made if _has_free_batch(model) and not is_heavy(model.live)][-1:]:
        for rows in _BATCH_SIZES:
            if fault := _fault_of(model, rows):
                return fault
        checks.checked[say("the model runs at two batch sizes")] = None
    return None
