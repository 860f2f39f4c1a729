"""The finding of every rule whose fault is code for an older version."""

from __future__ import annotations

from tfnbhelper.migration.cards import old_code
from tfnbhelper.migration.rewriters.names import UNHEARD_OF
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.provenance.case import Case

UPGRADE = "To bring a whole notebook or script up to date without running it: tfnbhelper upgrade FILE -o OUT"


def old_code_finding(case: Case, kind: str) -> Finding | None:
    found = old_code(case, kind)
    if found and found.summary.startswith(UNHEARD_OF) and not found.plan:
        return None  # nothing says that it ever existed
    return Finding(found.summary, found.origin, fixes=[found.plan], aside=UPGRADE) if found else None
