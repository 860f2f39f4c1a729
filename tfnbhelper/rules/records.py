"""For a dataset whose records, as the trial's scan found, are not all of one size."""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.of_reshapes import read_reshape
from tfnbhelper.rules.wording import both


def records_differ(case: Case) -> Finding | None:
    scan = case.evidence.records
    if not scan or len(scan.sizes) < 2:
        return None
    usual, odd, *_ = sorted(scan.sizes, key=lambda size: -scan.sizes[size])
    total, first = sum(scan.sizes.values()), scan.first_of[odd]
    sentence = "The records differ in size: {first} has {odd:,} values; {many:,} of {total:,} have {usual:,}."
    if scan.sizes[usual] == total - 1:
        sentence = "The records differ in size: {first} has {odd:,} values; the other {many:,} have {usual:,}."
    summary = say(sentence, first=first, odd=odd, many=scan.sizes[usual], total=total, usual=usual)
    found = read_reshape(case)
    shown = both(found) if found else [tensor(first, (odd,)), tensor("most records", (usual,))]
    return Finding(summary, (found and found.site) or case.site, shown)
