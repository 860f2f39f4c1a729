"""The results of `evaluate` are unpacked into another number of names than there are.

`evaluate` gives the loss, and then one value for each metric that `compile` was given. Without metrics it gives
the loss alone, as a plain number.

Advice: Unpack one name for the loss and one for each metric, or pass return_dict=True.

Before:
    model.compile("adam", "sparse_categorical_crossentropy")
    loss, accuracy = model.evaluate(x, y)
After:
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    loss, accuracy = model.evaluate(x, y)
"""

from __future__ import annotations

import json

from tfnbhelper._walks import first_of
from tfnbhelper.library.calls import is_call
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import is_model
from tfnbhelper.rules.finding import Finding, Said, fix, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind

_METRICS = {"acc": "accuracy", "accuracy": "accuracy", "mae": "mae", "mse": "mse", "rmse": "root_mean_squared_error"}


@when_said(r"^(?:(cannot unpack non-iterable float)|(?:too many|not enough) values to unpack)")
def find(case: Case, said: Said) -> Finding | None:
    if not case.site or case.in_framework:
        return None
    call = case.site.statement.value
    names = [name.text.lower() for target in case.site.statement.targets for name in target.items]
    if not call or not names or not is_call(call, ".evaluate") or not is_model(case, call.receiver):
        return None
    compiles = calls_behind(call.receiver, "compile")
    if not said[1] or not compiles:
        summary = say(
            "evaluate gives the loss and one value for each metric, which are not the {count} that this unpacks.",
            count=len(names),
        )
        return Finding(summary, call)
    summary = say("{model} was compiled without metrics, so evaluate gives only the loss.", model=call.receiver)
    meant = [first_of(map(_METRICS.get, name.split("_"))) for name in names[1:]]
    changes = edits.set_argument(compiles[-1], "metrics", json.dumps(meant)) if all(meant) else []
    cost = say("Compiling again resets the optimizer's state; the weights stay.")
    plan = fix(say("Compile it with {metrics}", metrics=meant), changes, cost, does=Action.SET_ARGUMENT)
    return Finding(summary, compiles[-1], fixes=[plan])
