"""Raw bytes are decoded as another dtype than they were written with.

`decode_raw` cuts bytes into numbers without knowing what they were. The wrong dtype gives 2, 4 or 8 times too
many or too few values, all of them meaningless. NumPy's default is float64 or int64.

Advice: Decode the bytes with the dtype that the array had when it was written.

Before:
    tf.io.decode_raw(features["x"], tf.float32)  # written from a float64 array

After:
    tf.io.decode_raw(features["x"], tf.float64)
"""

from __future__ import annotations

from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.model.shapes import known_count
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import calls_in_history
from tfnbhelper.provenance.requirements.of_reshapes import read_reshape
from tfnbhelper.rules.wording import both
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage

_WIDTHS = {
    "uint8": 1,
    "int8": 1,
    "float32": 4,
    "float64": 8,
    "int32": 4,
    "int64": 8,
    "int16": 2,
    "uint16": 2,
    "float16": 2,
}


def _written_dtypes(case: Case) -> list[str]:
    """Those of the arrays that the notebook turned into bytes."""
    names = [ref for call in calls_in_history(case, "tobytes", "tostring") for ref in lineage(call)[::-1] if ref.name]
    return [str(value.dtype) for value in map(case.value, names) if value and value.kind == "array"]


def find(case: Case) -> Finding | None:
    need, scan = read_reshape(case), case.evidence.records
    if not need or -1 in need.wants.sizes or (scan and len(scan.sizes) > 1):
        return None
    dtype = argument(next(reversed(calls_behind(need.has.ref, "decode_raw")), None), "out_type")
    if not dtype or dtype.word not in _WIDTHS:
        return None
    old, values, needs = dtype.word, known_count(need.has.sizes), known_count(need.wants.sizes)
    fitting = [name for name in _WIDTHS if _WIDTHS[name] * needs == _WIDTHS[old] * values]
    written = _written_dtypes(case)
    for new in written:
        if new in fitting:
            summary = say(
                "The bytes were written as {new}, but decode_raw reads them as {old}, which gives {values} values "
                "instead of {needs}.",
                new=new,
                old=old,
                values=values,
                needs=needs,
            )
            plan = fix(say("Decode as {new}", new=new), edits.rename(dtype, new), does=Action.SET_ARGUMENT)
            return Finding(summary, dtype, both(need), [plan])
    if not fitting or _WIDTHS[old] in map(_WIDTHS.get, written):
        return None
    summary = say(
        "Read as {old}, a record has {values} values instead of {needs}; it would have {needs} as {new}.",
        new=fitting,
        old=old,
        values=values,
        needs=needs,
    )
    return Finding(summary, dtype, both(need))
