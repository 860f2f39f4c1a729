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

from tfnbhelper.library.calls import argument, bind, is_call, package_of
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, cure, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import callee, resolve, returned


@when_said(r"'(numpy\.)?float(64)?' object cannot be interpreted as an integer")
def find(case: Case, said: Said) -> Finding | None:
    call = case.run_call
    counts = [ref for name, ref in bind(call).items() if "steps" in name]
    for loader in map(callee, calls_behind(argument(call, "x"))):
        if loader and "__len__" in loader.methods:
            counts += returned(loader.methods["__len__"])
    floats = {}
    for count in map(resolve, counts):
        if is_call(count, "ceil", "floor") and package_of(count) != "math":
            floats[count] = "int({})"
        elif count.operator is ast.Div:
            floats[count] = f"int({case.np}.ceil({{}}))"
    for first in floats:
        summary = say("{count} is a float, but a number of batches must be an integer.", count=first)
        changes = [edit for count in floats for edit in edits.fill(count, floats[count])]
        return Finding(summary, first, fixes=[cure(say("Round it to an integer"), changes)])
    return None
