"""Spots a slip in a name: the wrong tensor is passed, and one of the right shape is never used."""

from __future__ import annotations

import ast

from tfnbhelper.rules.case import Case
from tfnbhelper.rules.finding import Finding, fix, say, tensor
from tfnbhelper.rules.shared.axes import broadcasts, compare
from tfnbhelper.rules.shared.operands import operands, parts
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref


def _unused(case: Case, site: Ref, name: str) -> bool:
    scope = site.scope
    reads = [r for r in scope.walk(ast.Name) if r.name == name and not r.is_store]
    found = definition(site, name)
    return not reads and bool(found and scope.contains(found.target) and not isinstance(found.target.node, ast.arg))


def wrong_argument(case: Case) -> Finding | None:
    for frame, site in reversed(list(zip(case.frames, case.sites, strict=True))):
        for use in case.candidates(ast.Call, ast.BinOp, site=site):
            pair = [(ref, case.value(ref)) for ref in parts(use) if ref.name]
            shaped = [(ref, value.shape) for ref, value in pair if value and value.shape]
            if len(shaped) != 2 or broadcasts(shaped[0][1], shaped[1][1]):
                continue
            for (wrong, _), (other, wanted) in (shaped, shaped[::-1]):
                spare = [
                    name
                    for name in frame.locals
                    if not name.startswith("_")
                    and name in site.scope.text
                    and (value := frame.value(name))
                    and value.shape == wanted
                    and _unused(case, site, name)
                ]
                if len(spare) == 1:
                    summary = say(
                        (
                            "{wrong} is passed where a tensor shaped like {other} is needed; {spare} has that shape "
                            "and is never used."
                        ),
                        wrong=wrong,
                        other=other,
                        spare=spare[0],
                    )
                    shown = [tensor(o.label, o.value) for o in operands(case)[:2]]
                    shown = [
                        *(compare(shown[0], shown[1]) if len(shown) == 2 else shown),
                        tensor(wrong, case.value(wrong)),
                    ]
                    change = fix(say("Pass {spare}", spare=spare[0]), edits.replace(wrong, spare[0]))
                    return Finding(summary, wrong, [*shown, tensor(spare[0], frame.value(spare[0]))], [change])
    return None
