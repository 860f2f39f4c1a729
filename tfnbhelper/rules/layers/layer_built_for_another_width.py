"""A layer that already has weights is used on an input of another width.

A layer makes its weights for the first input that it sees. Using it again shares those weights, so the width
must be the same. Often the wrong attribute is called, and the layer that was meant is never used.

Advice: Use a layer of its own for each width of input.

Before:
    x = self.fc2(self.fc2(x))

After:
    x = self.fc3(self.fc2(x))
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.inputs import input_mismatch
from tfnbhelper.proposals.mismatches.layers import layer_misfit
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS
from tfnbhelper.provenance.inputs import model_input
from tfnbhelper.source import edits

PRIORITY = -1


def find(case: Case) -> Finding | None:
    refused = layer_misfit(case)
    if not refused or not refused.width or input_mismatch(case):
        return None
    call = refused.applied or next(iter(case.calls()[-1:]), None)
    func = call.child("func") if call else None
    name = func.label if func and not func.is_call and func.last_identifier not in RUNS else refused.label
    summary = say(
        "{layer} was built for {width} {unit}, but now gets {has}.",
        unit="channels" if len(refused.has) > 3 else "features",
        layer=name,
        width=refused.width,
        has=refused.has[-1],
    )
    owner = call.enclosing(ast.ClassDef) if call else None
    if not call or not func or not owner or not refused.made:
        data = model_input(case)
        return Finding(summary, (data.origin if data and not refused.before else None), refused.tensors())
    attributes = list(owner.walk(ast.Attribute))
    used = [ref.text for ref in attributes if not ref.is_store]
    spare = [
        r
        for r in attributes
        if r.is_store
        and r.text not in used
        and (r.parent.child("value") or r).last_identifier == refused.made.last_identifier
    ]
    if used.count(func.text) < 2:
        return Finding(summary, call, refused.tensors())
    if spare:
        summary = say(
            "{layer} is called twice, with {width} and then {has} features, while {spare} is never used.",
            layer=name,
            width=refused.width,
            has=refused.has[-1],
            spare=spare[0],
        )
        return Finding(
            summary,
            call,
            refused.tensors(),
            [fix(say("Call {spare}", spare=spare[0]), edits.replace(func, spare[0].text))],
        )
    second = edits.insert_after(refused.made, f"{func.text}_2 = {refused.made.text}") + edits.replace(
        func, f"{func.text}_2"
    )
    return Finding(
        summary, call, refused.tensors(), [fix("Use a second layer", second, "The two uses no longer share weights.")]
    )
