"""Uses another variable in place of one whose name may be a slip."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.candidate import COMPELLING, LIKELY, PLAUSIBLE, POSSIBLE, Candidate, offer
from tfnbhelper.proposals.mismatch import Mismatch, Side, differing_sizes
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import in_split, part_of, split_of
from tfnbhelper.provenance.layers import applying_call
from tfnbhelper.provenance.trails import operand_of
from tfnbhelper.source import edits
from tfnbhelper.source.origins import aliases, definition
from tfnbhelper.source.refs import Ref

_FAMILIES = {"array": "values", "tensor": "values", "table": "values", "variable": "values", "symbolic": "values"}
_MOST_USES = 16
_MOST_SIBLINGS = 4


def _family(value: Value) -> str:
    return _FAMILIES.get(value.kind, value.kind if value.kind in ("dataset", "layer", "model") else "")


def _shape(value: Value) -> Shape | None:
    part = part_of(value, "x")
    return part.shape if part else None


def _uses(case: Case, side: Side) -> list[Ref]:
    """The names on a side's trail, nearest to the consumer first."""
    found = [link for root in side.roots[:4] if root for link in aliases(root)]
    for layer in (step.layer for step in side.own_steps if step.layer):
        applied = applying_call(case, layer, case.site)
        found += filter(None, [applied and applied.child("func")])
    for step in side.steps:
        func = step.ref.receiver if step.ref.last_identifier == "predict" else step.ref.child("func")
        found += filter(None, [operand_of(step.ref), *step.ref.args[:2], func])
    named = [ref for ref in found if ref.name or (ref.receiver and not ref.is_call and ref.receiver.name == "self")]
    return list(dict.fromkeys(named))


def _in_scope(case: Case, use: Ref) -> dict[str, tuple[Value, bool]]:
    """The other values that could be written at `use`, and whether each is never read."""
    owner = use.enclosing(ast.ClassDef) if not use.name else use.function
    if not owner:
        history = case.history
        read = {
            name: any(name in s.effects.reads | s.effects.late for s in history.statements_naming(name))
            for name in case.variables
        }
        return {name: (value, not read[name]) for name, value in case.variables.items() if definition(use, name)}
    refs = list(owner.walk(type(use.node)))
    loaded = {ref.text for ref in refs if not ref.is_store}
    found = {}
    for target in (ref for ref in refs if ref.is_store and (ref.span < use.span or not use.name)):
        made = definition(use, target.text) if use.name else None
        source = made.value if made and made.exact else target.parent.child("value")
        if value := case.variable(target.text) or case.value(source):
            found[target.text] = value, target.text not in loaded
    return found


def _prior(case: Case, use: Ref, name: str, has_wanted_shape: bool, is_unused: bool, other: Side) -> float:
    likeness = SequenceMatcher(None, use.text, name).ratio()
    other_split = next(filter(None, (split_of(ref.text) for ref in _uses(case, other))), "")
    if split_of(use.text) and in_split(use.text, "") == in_split(name, ""):
        return COMPELLING if split_of(name) == other_split else 0  # test data never stands in for training data
    if split_of(use.text) and split_of(name) and split_of(use.text) != split_of(name):
        return 0
    if is_unused and (use.function or likeness > 0.5):
        return COMPELLING - 0.05 * (not has_wanted_shape) if likeness > 0.5 or has_wanted_shape else LIKELY
    if has_wanted_shape:
        return PLAUSIBLE + 0.2 * likeness if likeness > 0.6 else POSSIBLE * (not split_of(name) and likeness > 0.3)
    return POSSIBLE * (likeness > 0.7)


def _would_fit(mismatch: Mismatch, side: Side, other: Side, now: Shape | None, shape: Shape | None) -> bool:
    """Whether a sibling has the shape that is wanted, or the wanted size in place of the one that differs."""
    if shape is None or (other.shape and any(other.shape) and fits(shape, other.shape)):
        return shape is not None
    changed = {(old, new) for old, new in zip(now or (), shape, strict=False) if old != new}
    return len(now or ()) == len(shape) and bool(changed) and changed <= {*differing_sizes(mismatch, side, other)}


def _instead_of(case: Case, mismatch: Mismatch, side: Side, use: Ref, value: Value) -> Iterator[Candidate]:
    other = mismatch.wants if side is mismatch.has else mismatch.has
    opposite = {ref.text for ref in _uses(case, other)[:1]}
    for name, (sibling, is_unused) in _in_scope(case, use).items():
        shape = _shape(sibling)
        is_alike = _family(sibling) == _family(value) and not sibling.same_as(value)
        if is_alike and name not in opposite and (shape is None or shape != _shape(value)):
            prior = _prior(case, use, name, _would_fit(mismatch, side, other, _shape(value), shape), is_unused, other)
            prior *= len(shape or ()) == len(_shape(value) or ()) or _would_fit(mismatch, side, other, None, shape)
            facts = [f"is {shape}"] * (shape is not None) + ["is never used"] * is_unused
            because = say("{name} {facts}.", name=name, facts=facts) if facts else ""
            title = say("Use {name} instead of {use}", name=name, use=use)
            yield from offer(prior, title, edits.replace(use, name) if prior else [], use, because)


def use_other_split(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """Those of the siblings that their names alone speak for."""
    return (
        found
        for found in use_sibling(case, mismatch)
        if found.prior > COMPELLING - 0.03 and split_of(found.recipe.title)
    )


def use_sibling(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    for side, _ in mismatch.pairings:
        named = [(use, value) for use in _uses(case, side) if (value := case.value(use)) and _family(value)]
        for depth, (use, value) in enumerate(named[:_MOST_USES]):
            distance = 0.005 * depth + 0.04 * (value.kind == "layer" and not side.own_steps)
            found = sorted(_instead_of(case, mismatch, side, use, value), key=lambda candidate: -candidate.prior)
            yield from (replace(candidate, prior=candidate.prior - distance) for candidate in found[:_MOST_SIBLINGS])
