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

from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, part_of, run_data
from tfnbhelper.rules.finding import Finding, tensor_of


def _only_inputs(case: Case, data: Data) -> Finding | None:
    run, step = case.run, case.evidence.step
    in_loss = any(
        f.function in ("compute_loss", "_validate_target_and_loss") for f in case.evidence.frames if f.in_keras
    )
    if not run or not in_loss or run.y or "y" in step or "x" not in step:
        return None
    method = "validation_data" if run.validating else run.method
    summary = say("{method} gets only inputs from {data}, but the loss needs targets too.", method=method, data=data)
    return Finding(summary, data.origin if data.is_dataset else data.ref, [tensor_of(data)])


def find(case: Case) -> Finding | None:
    data = run_data(case, "x")
    if not data or not case.run:
        return None
    if not case.match_message(r"`y` should not be passed|`y` argument is not supported when using"):
        return _only_inputs(case, data)
    if data.is_dataset and part_of(data.whole, "y"):
        return None  # it has its labels, and only the argument is too much
    return Finding(say("{data} must bring its own labels, so fit takes no y beside it.", data=data), case.run_call)
