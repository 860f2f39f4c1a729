"""An optimizer that has trained one model is used for another.

An optimizer keeps state, such as momentum, for each variable that it first saw, and refuses any others. Every
model, and every model that is built again, needs an optimizer of its own.

Advice: Make a new optimizer for each model.

Before:
    second.compile(optimizer=opt, loss="mse")  # opt has trained the first model

After:
    opt = keras.optimizers.Adam(0.001)
    second.compile(optimizer=opt, loss="mse")
"""

from __future__ import annotations

import ast

from tfnbhelper.library.calls import argument, calls_in
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import compile_call
from tfnbhelper.rules.finding import Finding, Said, cure, when_said
from tfnbhelper.rules.statements import make_anew
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_APPLYING = (".apply_gradients", ".apply", ".minimize")


def _shared(case: Case, use: Ref, is_compiled: bool) -> Finding:
    summary = say("{name} was built for the variables of another model, and cannot be used for new ones.", name=use)
    made = resolve(use)
    own = say("Give each model its own optimizer")
    if not made.is_call or made == use:
        return Finding(summary, use)
    users = [call.owner for call in calls_in(use.scope, *_APPLYING) if call.owner.text == use.name]
    if use in users[1:]:
        changes = edits.insert_after(made, f"{use.name}_2 = {made.text}") + edits.replace(use, f"{use.name}_2")
        return Finding(summary, use, fixes=[cure(own, changes)])
    # A loop that makes the models would need a new one in each pass.
    in_loop = case.top and any(case.kind(ref) == "model" for ref in case.top.walk(ast.Name) if ref.is_store)
    fixes: list[FixPlan | None] = []
    if not in_loop and not made.function:
        fixes += [make_anew(target.name) for target in made.parent.targets if target.name]
    if is_compiled and made.function in (None, use.function):
        fixes.append(cure(own, edits.replace(use, made.text)))
    # One that was handed to an object in another file was right for the model that it was made for.
    is_passed_on = use.is_on_self and made.unit.file != use.unit.file
    return Finding(summary, made, fixes=fixes, is_cause=not is_passed_on)


@when_said(r"(?s)Unknown variable: .*This optimizer can only|The optimizer cannot recognize variable")
def find(case: Case, said: Said) -> Finding | None:
    if applying := case.call(*_APPLYING):
        return _shared(case, applying.owner, is_compiled=False)
    use = argument(compile_call(case), "optimizer")
    return _shared(case, use, is_compiled=True) if use else None
