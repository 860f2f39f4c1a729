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

from dataclasses import replace

from tfnbhelper.evidence.channels import holds_floats, raw_bytes
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import known_count
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.of_reshapes import read_reshape
from tfnbhelper.rules.wording import both
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.refs import ref_of

_WIDTHS = {
    "uint8": 1,
    "int8": 1,
    "int16": 2,
    "uint16": 2,
    "float16": 2,
    "int32": 4,
    "float32": 4,
    "int64": 8,
    "float64": 8,
}
_USUAL = ("uint8", "float32", "float64", "int32", "int64", "int16", "float16")


def _written_dtypes(case: Case, width: int) -> list[str]:
    """The dtypes of that width among the arrays that the notebook turned into bytes."""
    units = [unit for unit in case.history.cells if ".tobytes(" in unit.text or ".tostring(" in unit.text]
    writers = [
        c for unit in units for s in unit.statements for c in ref_of(case.history, s).calls("tobytes", "tostring")
    ]
    values = [case.value(ref) for call in writers for ref in reversed(lineage(call)) if ref.name]
    return list(
        dict.fromkeys(v.dtype or "" for v in values if v and v.kind == "array" and _WIDTHS.get(v.dtype or "") == width)
    )


def find(case: Case) -> Finding | None:
    found = read_reshape(case)
    decodes = calls_behind(found.has.ref, "decode_raw") if found else []
    dtype = decodes[-1].arg(1, "out_type") if decodes else None
    scan = case.evidence.records
    if (
        not found
        or not dtype
        or dtype.last_identifier not in _WIDTHS
        or -1 in found.wants.sizes
        or (scan and len(scan.sizes) > 1)
    ):
        return None
    width, rest = divmod(_WIDTHS[dtype.last_identifier] * known_count(found.has.sizes), known_count(found.wants.sizes))
    if rest or width not in (1, 2, 4, 8):
        return None
    written = _written_dtypes(case, width)
    if not written and _written_dtypes(case, _WIDTHS[dtype.last_identifier]):
        return None
    guesses = written[:1] or [name for name in _USUAL if _WIDTHS[name] == width]
    floats = holds_floats(scan.decoded if scan else raw_bytes(case.value(decodes[-1].arg(0))), width)
    if not written and floats is not None:
        guesses = [name for name in guesses if name.startswith("float") == floats]
    sentence = (
        "The bytes were written as {new}, but decode_raw reads them as {old}, which gives {values} values instead of "
        "{needs}."
    )
    if not written:
        sentence = "Read as {old}, a record has {values} values instead of {needs}; it would have {needs} as {new}."
    summary = say(
        sentence,
        new=guesses[0],
        old=dtype.last_identifier,
        values=known_count(found.has.sizes),
        needs=known_count(found.wants.sizes),
    )
    cost = None if written else "This holds only if the records were written with that dtype."
    fixes = [fix(say("Decode as {new}", new=new), edits.rename(dtype, new), cost) for new in guesses]
    return Finding(summary, decodes[-1], both(found), [f and replace(f, choice=len(fixes) > 1) for f in fixes])
