"""The view of one tensor's values, and of several tensors lined up."""

from __future__ import annotations

import struct
import zlib
from functools import reduce
from itertools import zip_longest
from typing import Any

from tfnbhelper.evidence.census import Census, is_numeric
from tfnbhelper.evidence.reading import loaded, read
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import Value
from tfnbhelper.inspector.figures import MOST_DISTINCT, MOST_IN_HISTOGRAM, Figures, together
from tfnbhelper.inspector.variables import device_of, memory_of, memory_text
from tfnbhelper.model.diagnosis import Shape, TensorInfo
from tfnbhelper.model.views import Bars, Row, Table, View

_MOST_CLASSES = 30
_MOST_COLUMNS = 100
_COLUMN_FACTS = ("range", "mean", "distinct", "NaN", "missing", "infinite")
_THUMBNAILS, _THUMBNAIL_SIDE = 8, 64


def _number(number: float) -> str:
    return f"{number:.6g}" if isinstance(number, float) else str(int(number))


def _number_facts(numbers: Census) -> dict[str, str]:
    facts = {}
    if numbers.finite:
        facts["range"] = f"{_number(numbers.low)} to {_number(numbers.high)}"
        facts["mean"] = f"{numbers.total / numbers.finite:.6g}"
    if numbers.finite or numbers.not_finite:
        facts |= {"NaN": f"{numbers.nans:,}", "infinite": f"{numbers.infinities:,}"}
    return facts


def _facts(figures: Figures) -> dict[str, str]:
    objects, facts = figures.objects, _number_facts(figures.numbers)
    if objects.texts:
        is_cut = len(objects.texts) > MOST_DISTINCT
        facts["distinct"] = f"more than {MOST_DISTINCT:,}" if is_cut else f"{len(objects.texts):,}"
    if objects.missing:
        facts["missing"] = f"{objects.missing:,}"
    if objects.others and facts:
        facts["other objects"] = f"{objects.others:,}"
    return facts


def _columns(value: Value) -> list[Figures]:
    """One by one, since the values of a whole table of mixed types are a slow copy of it."""
    cells = read(value.live, "iloc")
    return [Figures(cells[:, index]) for index in range(len(value.column_names))]


def _whole_facts(value: Value, figures: Figures, columns: list[Figures]) -> list[tuple[str, str]]:
    facts = _facts(figures) or _number_facts(together(column.numbers for column in columns))
    if missing := sum(column.objects.missing for column in columns):
        facts["missing"] = f"{missing:,}"
    nothing = "none, as it is symbolic" if value.kind == "symbolic" else "none" if value.size == 0 else "not numbers"
    return list(facts.items()) or [("values", nothing)]


def _figures(value: Value) -> tuple[Figures, list[Figures]]:
    if value.is_a("DataFrame"):
        return Figures(None), _columns(value)
    return Figures(None if value.kind == "symbolic" else value.live), []


def value_facts(value: Value) -> list[tuple[str, str]]:
    return _whole_facts(value, *_figures(value))


def _column_table(value: Value, columns: list[Figures]) -> Table | None:
    rows = []
    for name, dtype, figures in zip(value.column_names, read(value.live, "dtypes"), columns, strict=True):
        facts = _facts(figures)
        rows.append(Row((str(name), str(dtype), *(facts.get(label, "") for label in _COLUMN_FACTS))))
    shown, others = rows[:_MOST_COLUMNS], rows[_MOST_COLUMNS:]
    shown += [Row((f"and {len(others):,} more", *[""] * (1 + len(_COLUMN_FACTS))))] * bool(others)
    return Table(("column", "dtype", *_COLUMN_FACTS), tuple(shown), unlisted=tuple(others))


def _layout_facts(value: Value) -> list[tuple[str, str]]:
    if value.is_a("RaggedTensor"):
        lengths = loaded("numpy").diff(as_array(value.attribute("row_splits").live))
        return [("ragged", f"rows of {lengths.min()} to {lengths.max()}")] if lengths.size else []
    if value.is_a("SparseTensor"):
        return [
            (
                "sparse",
                f"{value.attribute('values').size:,} of {value.size:,} values are stored; the figures are theirs",
            )
        ]
    return []


def _bars(figures: Figures) -> Bars | None:
    classes = figures.classes
    counts = [count for _, count in classes]
    if len(classes) <= _MOST_CLASSES and classes:
        return Bars("class counts", tuple((name[:24], count) for name, count in classes))
    if classes and sum(counts) >= 2 * len(classes):  # or they are rather numbers than labels
        title = f"class counts, the first {_MOST_CLASSES} of {len(classes):,}"
        title += f"; the smallest class has {min(counts):,} and the largest {max(counts):,}"
        return Bars(title, tuple((name[:24], count) for name, count in classes[:_MOST_CLASSES]))
    if not (bins := figures.histogram):
        return None
    title = "histogram" + f" of {MOST_IN_HISTOGRAM:,} values drawn at random" * (figures.array.size > MOST_IN_HISTOGRAM)
    return Bars(title, tuple((f"{edge:.3g}", count) for edge, count in bins))


def _png(pixels: Any) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, {1: 0, 3: 2, 4: 6}[pixels.shape[2]], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def _thumbnails(array: Any) -> tuple[bytes, ...]:
    np = loaded("numpy")
    if not is_numeric(array) or array.ndim not in (3, 4):
        return ()
    coloured = array.shape[-1] in (1, 3, 4)
    batch = array if array.ndim == 4 else array[None] if coloured else array[..., None]
    height, width, channels = batch.shape[1:]
    if (
        channels not in (1, 3, 4)
        or min(height, width) < 8
        or max(height, width) > 3 * min(height, width)
        or not len(batch)
    ):
        return ()
    step = -(-max(height, width) // _THUMBNAIL_SIDE)
    pixels = np.nan_to_num(batch[:_THUMBNAILS, ::step, ::step].astype("float64"), posinf=0, neginf=0)
    with np.errstate(all="ignore"):
        scaled = ((pixels - pixels.min()) * 255 / (np.ptp(pixels) or 1)).astype("uint8")
    return tuple(map(_png, scaled))


def tensor_view(name: str, value: Value) -> View:
    stored = [] if value.made_from else [device_of(value), memory_text(memory_of(value))]
    about = ", ".join(filter(None, [value.type_name, *stored]))
    figures, columns = _figures(value)
    facts = (*_layout_facts(value), *_whole_facts(value, figures, columns))
    return View(
        name,
        (TensorInfo(name, value.shape, value.dtype, about),),
        facts,
        table=_column_table(value, columns) if columns else None,
        bars=_bars(figures),
        thumbnails=_thumbnails(figures.array),
    )


def _broadcast(a: int | None, b: int | None) -> int | None:
    """-1 where the sizes clash."""
    return b if a == 1 or (a is None and b != 1) else a if b in (1, None, a) else -1


def lined_up(values: dict[str, Value]) -> View:
    shapes: list[Shape] = [value.shape for value in values.values() if value.shape is not None]
    result = [reduce(_broadcast, sizes) for sizes in zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)][::-1]
    clashes = tuple(axis for axis, size in enumerate(result) if size == -1)
    infos = [
        TensorInfo(name, v.shape, v.dtype, gaps=tuple(range(len(result) - (v.rank or 0))), marks=clashes)
        for name, v in values.items()
    ]
    if len(shapes) < len(values):
        return View(", ".join(values), tuple(infos), note="A rank is unknown, so what they broadcast to is too.")
    if clashes:
        return View(
            ", ".join(values), tuple(infos), note="They do not broadcast: the marked sizes differ, and neither is 1."
        )
    larger = "" if tuple(result) in shapes else "The result is larger than any of them."
    return View(", ".join(values), (*infos, TensorInfo("broadcast to", tuple(result))), note=larger)
