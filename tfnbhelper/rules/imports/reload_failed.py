"""Autoreload could not load your edited module, so its old code is still running.

A failed reload raises nothing: it prints a traceback, and the cell runs with the previous version of the
module. Results look fine but do not include your edit, and new names are missing. Mend the line on the card
and save the file; the next cell reloads it.

Advice: Mend that line of the module and save it. Until then its old code runs.

Before:
    images =* gain  # in augment.py

After:
    images *= gain
"""

from __future__ import annotations

from tfnbhelper._walks import last_of
from tfnbhelper.evidence.messages import gist
from tfnbhelper.model.diagnosis import Location
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Basis, Finding
from tfnbhelper.source.refs import Ref


def find(case: Case) -> Finding | None:
    if not case.evidence.reload_of:
        return None
    summary = say(
        "{module} could not be reloaded, so its old code is still running. {error}: {gist}",
        module=case.evidence.reload_of,
        error=case.error,
        gist=gist(case.message),
    )
    origin: Ref | Location | None = last_of(case.sites)
    if case.evidence.syntax_at:
        path, line = case.evidence.syntax_at
        unit = case.history.file(path)
        origin = unit.location(line) if unit else Location(None, path, line, "")
    return Finding(summary, origin, basis=Basis.SYMPTOM)
