"""A glance, after each cell, for a training that has plainly failed. It must cost next to nothing."""

from __future__ import annotations

import math
import re
import weakref
from typing import Any

from tfnbhelper.evidence.introspection import ancestry, fields, loaded, read

_SHORTEST_TRAINING = 0.02  # seconds
_NAMED_FOR_A_LOSS = re.compile("loss|cost", re.I)
_TRAINS_BY_HAND = re.compile("gradient|train|step", re.I)


class Watch:
    def __init__(self) -> None:
        self._logs: weakref.WeakSet[Any] = weakref.WeakSet()

    def suspects(self, text: str, seconds: float, namespace: dict[str, Any]) -> bool:
        """Whether the cell is worth a closer look."""
        if seconds < _SHORTEST_TRAINING or not (loaded("tensorflow") or loaded("keras")):
            return False
        by_hand = _TRAINS_BY_HAND.search(text)
        found = False
        one_of_each_type = {id(type(obj)): obj for obj in list(namespace.values())}
        kinds = {key: _kind(obj) for key, obj in one_of_each_type.items()}
        for name, obj in list(namespace.items()):
            kind = kinds.get(id(type(obj)))
            log = fields(obj).get("history") if kind == "Model" else obj
            if kind and _kind(log) == "History" and log not in self._logs:
                self._logs.add(log)
                found |= _has_failed(log)
            elif by_hand and name in text:
                if kind == "Model":
                    found |= _is_spoiled_or_frozen(obj, f"{name}.train_on_batch" in text)
                elif _NAMED_FOR_A_LOSS.search(name):
                    found |= _is_not_finite(obj[-1] if type(obj) is list and obj else obj)
        return found


def _kind(obj: object) -> str:
    names = ancestry(obj)
    return next((name for name in ("History", "Model") if name in names), "")


def _has_failed(log: Any) -> bool:
    losses = [loss for loss in log.history.get("loss", ()) if type(loss) is float]
    is_frozen = read(log.model, "trainable_weights") == []
    return is_frozen or bool(losses) and (not math.isfinite(losses[-1]) or max(map(abs, losses)) < 1e-6)


def _is_spoiled_or_frozen(model: Any, was_trained: bool) -> bool:
    weights = read(model, "trainable_weights")
    return _is_not_finite(weights[-1]) if weights else was_trained


def _is_not_finite(obj: Any) -> bool:
    names = ancestry(obj)
    if names & {"_EagerTensorBase", "Variable"} and math.prod(read(obj, "shape")) <= 4096:
        obj = read(obj, "numpy")().sum()
        names = ancestry(obj)
    return bool(names & {"float", "floating"}) and not math.isfinite(obj)
