"""For a dataset whose records, as the trial's scan found, are not all of one size."""

from __future__ import annotations

from tfnbhelper.evidence.values import Value
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import calls_in_history
from tfnbhelper.provenance.requirements.of_reshapes import read_reshape
from tfnbhelper.rules.finding import Finding, tensor
from tfnbhelper.rules.mismatch_words import both
from tfnbhelper.source.lineage import lineage


def records_differ(case: Case) -> Finding | None:
    scan = case.evidence.records
    if not scan or len(scan.sizes) < 2:
        return None
    usual, odd, *_ = sorted(scan.sizes, key=lambda size: -scan.sizes[size])
    total = sum(scan.sizes.values())
    first = scan.first_of[odd]
    many = scan.sizes[usual]
    others = say("{many:,} of {total:,}", many=many, total=total)
    if many == total - 1:
        others = say("the other {many:,}", many=many)
    summary = say(
        "The records differ in size: {first} has {odd:,} values; {others} have {usual:,}.",
        first=first,
        odd=odd,
        others=others,
        usual=usual,
    )
    found = read_reshape(case)
    shown = both(found) if found else [tensor(first, (odd,)), tensor(say("most records"), (usual,))]
    return Finding(summary, (found and found.site) or case.site, shown)


def written_arrays(case: Case) -> list[Value]:
    """Those that the code turned into bytes."""
    names = [ref for call in calls_in_history(case, "tobytes", "tostring") for ref in lineage(call)[::-1] if ref.name]
    return [value for value in map(case.facts, names) if value.kind == "array"]
