"""The finding of every rule whose fault is code for an older version."""

from __future__ import annotations

from tfnbhelper.migration.cards import old_code
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.provenance.case import Case

UPGRADE = "To bring a whole notebook or script up to date without running it: tfnbhelper upgrade FILE -o OUT"


def old_code_finding(case: Case, kind: str) -> Finding | None:
    if not (found := old_code(case, kind)):
        return None
    cause, plan = found
    if cause.change.is_unheard_of and not plan:
        return None
    return Finding(cause.change.summary, cause.location, fixes=[plan], aside=UPGRADE)
