"""A number of steps or batches is a float.

`/` always gives a float in Python 3, and so does `np.ceil`. Keras needs an integer for `steps_per_epoch`,
`validation_steps` and a Sequence's `__len__`.

Advice: Divide with //, or round up with math.ceil.

Before:
    model.fit(batches, steps_per_epoch=len(x) / 32)

After:
    model.fit(batches, steps_per_epoch=math.ceil(len(x) / 32))
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import callee, resolve, returned


def find(case: Case) -> Finding | None:
    call = (
        case.run_call
        if case.match_message(r"'(numpy\.)?float(64)?' object cannot be interpreted as an integer")
        else None
    )
    if not call:
        return None
    counts = [ref for name, ref in call.keywords.items() if "steps" in name]
    owners = [callee(made) for made in calls_behind(call.arg(0, "x"))]
    methods = [
        m for owner in owners if owner for m in owner.children("body") if getattr(m.node, "name", "") == "__len__"
    ]
    counts += [result for method in methods for result in returned(method)]
    floats = [
        r
        for r in map(resolve, counts)
        if r.last_identifier in ("ceil", "floor")
        and not case.is_from(r, "math")
        or isinstance(getattr(r.node, "op", None), ast.Div)
    ]
    if not floats:
        return None
    changes = [e for r in floats for e in edits.fill(r, "int({})" if r.is_call else f"int({case.np}.ceil({{}}))")]
    return Finding(
        say("{count} is a float, but a number of batches must be an integer.", count=floats[0]),
        floats[0],
        fixes=[fix("Round it to an integer", changes)],
    )
