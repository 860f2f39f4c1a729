"""What the data itself says about its last axis, and about the type of raw bytes."""

from __future__ import annotations

from typing import Any

from tfnbhelper.evidence.introspection import loaded
from tfnbhelper.evidence.statistics import MOST_VALUES, as_array
from tfnbhelper.evidence.values import Value

_MOST_COMPARED = 25 * MOST_VALUES
_USUAL_MAGNITUDES = (1e-15, 1e15)


def _informative(rows: Any) -> tuple[int, ...]:
    firsts: dict[int, int] = {}
    for index in range(rows.shape[-1]):
        column = rows[..., index]
        first = column.flat[0]
        if not ((column == first) if first == first else (column != column)).all():
            firsts.setdefault(hash(column.tobytes()), index)
    return tuple(firsts.values())


def informative_channels(value: Value | None) -> tuple[int, ...] | None:
    """The places on the last axis that are neither constant nor a copy of an earlier one; None if it cannot be told."""
    array = as_array(value.live) if value and value.kind in ("array", "tensor", "table") else None
    if array is None or array.ndim < 2 or array.dtype.kind not in "biuf" or array.size <= array.shape[-1]:
        return None
    step = -(-array.size // MOST_VALUES)
    found = _informative(array[::step])
    if step > 1 and len(found) < array.shape[-1]:  # the other rows may differ
        found = _informative(array) if array.size <= _MOST_COMPARED else ()
    return found or None


def holds_floats(raw: bytes, width: int) -> bool | None:
    """Integers read as floats are absurdly small or large. None if the bytes cannot tell."""
    np = loaded("numpy")
    if np is None or width not in (4, 8) or len(raw) % width or not any(raw):
        return None
    with np.errstate(all="ignore"):
        sizes = np.abs(np.frombuffer(raw, f"<f{width}"))
        sizes = sizes[sizes != 0]
        return bool(((sizes > _USUAL_MAGNITUDES[0]) & (sizes < _USUAL_MAGNITUDES[1])).mean() > 0.9)


def raw_bytes(value: Value | None) -> bytes:
    array = as_array(value.live) if value and value.dtype == "string" else None
    first = array.flat[0] if array is not None and array.size else value and value.live
    return bytes(first) if isinstance(first, bytes) else b""
