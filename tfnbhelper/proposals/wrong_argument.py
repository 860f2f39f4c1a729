"""Spots a slip in a name: the wrong tensor is passed, and one of the right shape is never used."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.evidence.values import Value
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import broadcasts, compare, count
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.operands import operands_of, parts
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref

# The wrong argument and its value, the argument beside it, and the unused variables that would fit.
Slip = tuple[Ref, Value, Ref, dict[str, Value]]


def _unused(site: Ref) -> list[str]:
    names = list(site.scope.walk(ast.Name))
    unread = {r.text for r in names if not r.text.startswith("_")} - {r.text for r in names if not r.is_store}
    return sorted(name for name in unread if (found := definition(site, name)) and site.scope.contains(found.target))


def _pairs(case: Case, site: Ref) -> Iterator[tuple[Ref, Ref]]:
    for use in case.candidates(ast.Call, ast.BinOp, site=site):
        names = [ref for ref in parts(use) if ref.name]
        tensors = [ref for ref in names if (value := case.value(ref)) is None or value.shape]
        if len(tensors) == 2:
            yield from ((tensors[0], tensors[1]), (tensors[1], tensors[0]))


def _in_frames(case: Case) -> Iterator[Slip]:
    for frame, site in reversed(list(zip(case.frames, case.sites, strict=True))):
        for wrong, other in _pairs(case, site):
            has, wants = case.value(wrong), case.value(other)
            if has and wants and has.shape and wants.shape and not broadcasts(has.shape, wants.shape):
                spare = {name: v for name in _unused(site) if (v := frame.value(name)) and v.shape == wants.shape}
                yield wrong, has, other, spare


def _traced(case: Case, site: Ref, name: str) -> Value | None:
    found = definition(site, name)
    if not found or not found.exact or not case.op or not isinstance(found.target.parent.node, ast.Assign):
        return None
    unit = found.target.unit
    first, last = map(unit.line_at, found.target.statement.span)
    places = [(unit, line) for line in range(first, last + 1)]
    return case.op.result_of(lambda *place: case.history.locate(*place) in places)


def _per_sample(value: Value | None) -> int | None:
    return count(value.shape[1:]) if value and value.shape and len(value.shape) > 1 else None


def _in_running_graph(case: Case) -> Iterator[Slip]:
    """The operands may have been reshaped on their way, so they are known by their size for each sample."""
    sizes = {_per_sample(operand.value) for operand in operands_of(case)}
    if not case.op or case.op.live is None or len(sizes) != 2 or None in sizes:
        return
    for site in filter(None, map(case.at, reversed(case.op.frames))):
        unused = _unused(site) if site.function else []
        for wrong, other in _pairs(case, site) if unused else ():
            has = _traced(case, site, wrong.text)
            if has and _per_sample(has) in sizes:
                wanted = sizes - {_per_sample(has)}
                spare = {name: v for name in unused if (v := _traced(case, site, name)) and _per_sample(v) in wanted}
                yield wrong, has, other, spare


def wrong_argument(case: Case) -> Finding | None:
    slip = next((s for slips in (_in_frames, _in_running_graph) for s in slips(case) if len(s[3]) == 1), None)
    if not slip:
        return None
    wrong, has, other, ((spare, fitting),) = *slip[:3], slip[3].items()
    summary = say(
        "{wrong} is passed where a tensor shaped like {other} is needed; {spare} has that shape and is never used.",
        wrong=wrong,
        other=other,
        spare=spare,
    )
    shown = [tensor(o.label, o.value) for o in operands_of(case)[:2]]
    shown = compare(shown[0], shown[1]) if len(shown) == 2 else shown
    change = fix(say("Pass {spare}", spare=spare), edits.replace(wrong, spare))
    return Finding(summary, wrong, [*shown, tensor(wrong, has), tensor(spare, fitting)], [change])
