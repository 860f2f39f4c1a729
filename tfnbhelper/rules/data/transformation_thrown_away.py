"""The result of a dataset transformation is never kept.

`batch`, `map` and `shuffle` do not change a dataset; they return a new one. On a line by itself such a call
does nothing.

Before:
    dataset.batch(32)

After:
    dataset = dataset.batch(32)
"""

from __future__ import annotations

import ast

from tfnbhelper.rules.case import Case
from tfnbhelper.rules.finding import Finding, fix, say
from tfnbhelper.rules.shared.feeding import feeding
from tfnbhelper.rules.shared.layer_inputs import layer_misfit
from tfnbhelper.rules.shared.pipelines import BATCHING, sibling_pipelines
from tfnbhelper.rules.shared.targets import targets
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.refs import Ref, ref_of

PRIORITY = 1
_TRANSFORMS = (*BATCHING, "map", "shuffle", "repeat", "filter", "unbatch", "cache", "prefetch", "take", "skip")


def thrown_away(case: Case, scopes: list[Ref]) -> list[Ref]:
    """The calls on a named dataset that stand alone, and not last in a cell, where they are only shown."""
    found = []
    for statement in dict.fromkeys(ref for scope in scopes for ref in scope.walk(ast.Expr)):
        call = root = statement.child("value")
        while root and root.is_call and root.word in _TRANSFORMS:
            root = root.receiver
        if not call or not root or root == call or not root.name:
            continue
        value = case.value(root)
        is_dataset = value.kind == "dataset" if value else any("Dataset" in c.text for c in calls_behind(root))
        if is_dataset and not (call.word in ("take", "skip") and statement.node is statement.unit.tree.body[-1]):
            found.append(call)
    return found


def keeping(lost: list[Ref]) -> Finding:
    names = [next(call.walk(ast.Name)).text for call in lost]
    summary = say("The result of {call} is thrown away, so {name} is unchanged.", call=lost[0], name=names[0])
    changes = [edit for call, name in zip(lost, names, strict=True) for edit in edits.wrap(call, f"{name} = ", "")]
    return Finding(summary, lost[0], fixes=[fix("Keep the result", changes)])


def find(case: Case) -> Finding | None:
    misfit = feeding(case) or layer_misfit(case) or targets(case)
    roots = sibling_pipelines(case) if misfit else []
    names = [ref for root in roots for ref in lineage(root) if ref.name]
    scopes = [ref.function for ref in names if ref.function]
    scopes += [
        ref_of(case.history, s) for name in {r.text for r in names} for s in case.history.naming(name) if s.finished
    ]
    lost = [call for call in thrown_away(case, scopes) if any(call.mentions(ref.text) for ref in names)]
    telling = [call for call in lost if call.calls("map", *BATCHING)]
    if not misfit or not telling:
        return None
    found = keeping([*telling, *(call for call in lost if call not in telling)])
    return Finding(found.summary, found.origin, misfit.tensors(), found.fixes)
