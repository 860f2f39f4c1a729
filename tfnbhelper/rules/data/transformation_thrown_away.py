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

from tfnbhelper.proposals.finding import Basis, Finding
from tfnbhelper.proposals.pipelines import keeping
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import BATCHING, sibling_pipelines, thrown_away
from tfnbhelper.provenance.requirements.readers import requirement_of
from tfnbhelper.rules.wording import both
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import ref_of


def find(case: Case) -> Finding | None:
    misfit = requirement_of(case)
    roots = sibling_pipelines(case) if misfit else []
    names = [ref for root in roots for ref in lineage(root) if ref.name]
    scopes = [ref.function for ref in names if ref.function]
    scopes += [
        ref_of(case.history, s)
        for name in {r.text for r in names}
        for s in case.history.statements_naming(name)
        if s.finished
    ]
    lost = [call for call in thrown_away(case, scopes) if any(call.mentions(ref.text) for ref in names)]
    telling = [call for call in lost if call.calls("map", *BATCHING)]
    if not misfit or not telling:
        return None
    found = keeping([*telling, *(call for call in lost if call not in telling)])
    return Finding(found.summary, found.origin, both(misfit), found.fixes, basis=Basis.STATE)
