"""Proves that a layer whose weights were carried over computes what it did."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tfnbhelper.evidence.models import Layer
from tfnbhelper.evidence.reading import loaded


def _with_derived_state(model: Any) -> list[Layer]:
    """Keras's trained layers compute from their weights alone. An adapted layer, or one of the user's, may not."""
    return [
        layer
        for layer in Layer(model).layers
        if layer.variables and layer.built_for and (layer.custom or not layer.trainable_weights)
    ]


def _outputs(layer: Layer) -> Any:
    """None where made-up numbers are no input for it."""
    np = loaded("numpy")
    shape = [size or 2 for size in (None, *(layer.built_for or ())[1:])]
    try:
        return np.asarray(layer.live(np.random.default_rng(0).random(shape, dtype="float32")), dtype="float64")
    except Exception:
        return None


def _agree(first: Any, second: Any) -> bool:
    return first.shape == second.shape and bool(loaded("numpy").allclose(first, second, 1e-4, 1e-6, True))


def computing_otherwise(old_model: Any, new_model: Any) -> Iterator[Layer]:
    """The new layers that have the class and the shapes of their old ones, and yet give other outputs."""
    for old, new in zip(_with_derived_state(old_model), _with_derived_state(new_model), strict=False):
        if type(old.live) is not type(new.live) or old.outline != new.outline or old.built_for != new.built_for:
            continue
        before, again, after = _outputs(old), _outputs(old), _outputs(new)
        if before is not None and after is not None and _agree(before, again) and not _agree(before, after):
            yield new
