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

import re

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import is_model
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind

_METRICS = {"acc": "accuracy", "mae": "mae", "mse": "mse"}


def find(case: Case) -> Finding | None:
    said = case.match_message(
        r"^(cannot unpack non-iterable float|too many values to unpack|not enough values to unpack)"
    )
    statement = case.site.statement if said and case.site and not case.evidence.in_framework else None
    call = statement.child("value") if statement else None
    names = [name for target in statement.children("targets") for name in target.items] if statement else []
    if not said or not call or call.last_identifier != "evaluate" or not names or not is_model(case, call.receiver):
        return None
    compiled = next(reversed(calls_behind(call.receiver, "compile")), None)
    if "float" not in said[1] or not compiled:
        sentence = "evaluate gives the loss and one value for each metric, which are not the {count} that this unpacks."
        return Finding(say(sentence, count=len(names)), call)
    summary = say("{model} was compiled without metrics, so evaluate gives only the loss.", model=call.receiver)
    meant = [next((m for word, m in _METRICS.items() if re.search(word, name.text, re.I)), None) for name in names[1:]]
    listed = "[" + ", ".join(f'"{metric}"' for metric in meant) + "]"
    changes = edits.set_argument(compiled, "metrics", listed) if all(meant) else []
    cost = "Compiling again resets the optimizer's state; the weights stay."
    return Finding(summary, compiled, fixes=[fix(say("Compile it with {metrics}", metrics=meant), changes, cost)])
