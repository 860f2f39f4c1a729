"""The result of a dataset transformation is never kept.

`batch`, `map` and `shuffle` do not change a dataset; they return a new one. On a line by itself such a call
does nothing.

Advice: Assign the result to the dataset's name again.

Before:
    dataset.batch(32)

After:
    dataset = dataset.batch(32)
"""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper.library.calls import calls_in
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import BATCHING, sibling_pipelines, thrown_away
from tfnbhelper.provenance.requirements.readers import requirement_of
from tfnbhelper.rules.finding import Basis, Finding
from tfnbhelper.rules.lost_results import keeping
from tfnbhelper.rules.mismatch_words import both
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import ref_of


def find(case: Case) -> Finding | None:
    need = requirement_of(case)
    if not need:
        return None
    uses = [ref for root in sibling_pipelines(case) for ref in lineage(root) if ref.name]
    names = dict.fromkeys(use.text for use in uses)
    scopes = [use.function for use in uses if use.function]
    scopes += [ref_of(case.history, s) for name in names for s in case.history.statements_naming(name) if s.finished]
    lost = [call for call in thrown_away(case, scopes) if any(map(call.mentions, names))]
    reshaping = [call for call in lost if calls_in(call, "map", *BATCHING)]
    return replace(keeping(reshaping + lost), tensors=both(need), basis=Basis.STATE) if reshaping else None
