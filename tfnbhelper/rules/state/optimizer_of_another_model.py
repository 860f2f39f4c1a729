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

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.layers import building_calls
from tfnbhelper.source import edits
from tfnbhelper.source.origins import aliases, resolve
from tfnbhelper.source.refs import Ref


def _restored(case: Case, loading: Ref) -> Finding:
    summary = "The optimizer that load_model restored was not built for the loaded model's variables."
    name = next((target.text for target in loading.parent.children("targets")), "")
    code = f"{name}.compile_from_config({name}.get_compile_config())"
    renewal = fix(
        "Compile it anew, as it was", edits.insert_after(loading, code) if name else [], "The optimizer starts afresh."
    )
    return Finding(summary, loading, fixes=[renewal])


def find(case: Case) -> Finding | None:
    if not case.match_message(
        r"(?s)Unknown variable: .*This optimizer can only|The optimizer cannot recognize variable"
    ):
        return None
    compiles = building_calls(case, "compile")
    applying = case.call("apply_gradients", "apply", "minimize")
    use = applying.receiver if applying else compiles[-1].arg(0, "optimizer") if compiles else None
    made = resolve(use) if use else None
    summary = say(
        "{name} was built for the variables of another model, and cannot be used for new ones.",
        name=use or "The optimizer",
    )
    if not use and (loading := next(reversed(building_calls(case, "load_model")), None)):
        return _restored(case, loading)
    if not use or not made or not made.is_call or made == use:
        return Finding(summary, use or case.site)
    if not applying:
        fresh = edits.replace(use, made.text) if made.function in (None, use.function) else []
        in_loop = case.top and isinstance(case.top.node, (ast.For, ast.While)) or bool(made.function)
        name = next((ref.name for ref in reversed(aliases(use)) if ref.name), "")
        renew = None if in_loop else FixPlan(say("Make {name} anew", name=name), again=(name,))
        return Finding(summary, made, fixes=[renew, fix("Give each model its own optimizer", fresh)])
    siblings = [c for c in applying.scope.calls(applying.last_identifier) if c.receiver and c.receiver.text == use.text]
    if len(siblings) > 1 and use.name and applying != siblings[0]:
        second = f"{use.name}_2"
        changes = edits.insert_after(made, f"{second} = {made.text}") + edits.replace(use, second)
        return Finding(summary, applying, fixes=[fix("Give each model its own optimizer", changes)])
    name = next((ref.name for ref in reversed(aliases(use)) if ref.name), "")
    loop = case.top if case.top and isinstance(case.top.node, ast.For) else None
    models = [
        r
        for r in (loop.walk(ast.Name) if loop else [])
        if r.is_store and (v := case.variable(r.text)) and v.kind == "model"
    ]
    if models:
        return Finding(
            summary,
            made,
            fixes=[fix("Give each model its own optimizer", edits.insert_after(models[0], f"{name} = {made.text}"))],
        )
    return Finding(summary, made, fixes=[FixPlan(say("Make {name} anew", name=name), again=(name,))])
