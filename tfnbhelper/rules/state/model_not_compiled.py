"""A model is trained or evaluated before it has been compiled.

`compile` gives a model its loss and optimizer. A model that is built again, cloned, or loaded with
`compile=False` has none, even if an earlier model of that name had.

Advice: Call compile on this model first.

Before:
    model = build_model()
    model.fit(x, y)

After:
    model = build_model()
    model.compile("adam", "mse")
    model.fit(x, y)
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import calls_in_history, run_call
from tfnbhelper.rules.finding import Finding, Said, fix, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import definition


@when_said(r"You must (call `compile\(\)`|compile your model) before|No loss to compute")
def find(case: Case, said: Said) -> Finding | None:
    call = run_call(case)
    if not call or calls_behind(call.owner, "compile"):
        return None
    model = call.owner
    earlier = [old for old in calls_in_history(case, "compile") if old.owner.text == model.text and not old.function]
    fixes = []
    if earlier:
        cost = say("It gets the settings of {place}; check that they suit this model.", place=earlier[-1].location)
        changes = edits.insert_before(call, earlier[-1].text)
        fixes.append(fix(say("Compile it as before"), changes, cost, does=Action.REPEAT_STEPS))
    found = definition(model)
    summary = say("{model} has not been compiled since it was made.", model=model)
    return Finding(summary, found.target if found else call, fixes=fixes)
