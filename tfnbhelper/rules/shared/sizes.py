"""Correcting a number at the place where a person would: the constant, the setting or the argument."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tfnbhelper.diagnosis import Edit, Shape
from tfnbhelper.rules.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import aliases, resolve
from tfnbhelper.source.refs import Ref


@dataclass(frozen=True)
class Correction:
    origin: Ref
    edits: list[Edit]


def _uses(case: Case, source: Ref, names: set[str]) -> list[Ref]:
    """The arguments of layers and the sizes in shapes that a constant ends up in."""
    found = []
    for ref in case.everywhere(ast.Name, ast.Attribute, ast.Subscript):
        holder = ref.parent.parent if isinstance(ref.parent.node, ast.keyword) else ref.parent
        sized = holder.word[:1].isupper() if holder.is_call else bool(holder.items)
        if sized and ref.text in names and isinstance(getattr(ref.node, "ctx", None), ast.Load):
            found += [ref] if resolve(ref) == source else []
    return found


def home_of(case: Case, ref: Ref, also: tuple[Ref, ...] = ()) -> Ref:
    """Where a value is written down. A constant that sizes other things too is left alone."""
    chain = aliases(ref)
    others = [use for use in _uses(case, chain[-1], {r.text for r in chain[:-1]}) if use not in (*chain, *also)]
    layers = [use for use in others if not use.parent.items]
    shared = layers if not ref.parent.items else [u for u in others if u.parent == ref.parent]
    if shared:
        return next(r for r in reversed(chain) if r == ref or any(r.text == use.text for use in shared))
    return chain[-1]


def correct(case: Case, ref: Ref, size: int, also: tuple[Ref, ...] = ()) -> Correction:
    home, old = home_of(case, ref, also), case.integer(ref)
    counted = isinstance(home.node, (ast.Call, ast.Attribute, ast.Subscript)) and home == resolve(ref)
    if counted and old is not None and size == old + 1:
        return Correction(home, edits.fill(home, "{} + 1"))
    if isinstance(home.node, ast.BinOp) and old is not None:
        left, right = home.at(home.node.left), home.at(home.node.right)
        if case.integer(left) == size and isinstance(right.literal, int):
            return Correction(home, edits.replace(home, left.text))
    return Correction(home, edits.replace(home, str(size)))


def shape_items(ref: Ref | None) -> list[Ref]:
    """The sizes of a shape that is spelled out, here or under a name."""
    made = resolve(ref) if ref else None
    if made and made.is_call and made.word in ("TensorShape", "constant", "tuple", "list") and made.args:
        made = resolve(made.args[0])
    items = made.items if made else []
    return [] if any(isinstance(item.node, ast.Starred) for item in items) else items


def correct_shape(case: Case, ref: Ref, old: Shape, new: Shape) -> Correction:
    """Change only the sizes that differ, where the shape is spelled out."""
    items = shape_items(ref)
    if len(items) == len(old) == len(new):
        wrong = {item: size for item, was, size in zip(items, old, new, strict=True) if was != size and size}
        parts = [
            correct(case, item, size, tuple(other for other in wrong if wrong[other] == size))
            for item, size in wrong.items()
        ]
        if parts:
            return Correction(parts[0].origin, list(dict.fromkeys(e for part in parts for e in part.edits)))
    if items and len(items) == len(old):
        spare = list(zip(old, items, strict=True))
        texts = []
        for size in new:
            match = next((pair for pair in spare if pair[0] == size), None)
            texts.append(spare.pop(spare.index(match))[1].text if match else str(size))
        whole = items[0].parent
        return Correction(whole, edits.replace(whole, "(" + ", ".join(texts) + "," * (len(texts) == 1) + ")"))
    return Correction(resolve(ref), edits.replace(ref, str(tuple(new))))


def is_batch_size(case: Case, ref: Ref) -> bool:
    """Whether a number is the size that the user's own code batches by."""
    size = case.integer(ref)
    for call in case.everywhere(ast.Call):
        given = call.arg(0, "batch_size") if call.word in ("batch", "padded_batch") else call.arg(None, "batch_size")
        given = given or (call.arg(2) if call.word == "range" else None)
        if given and size is not None and case.integer(given) == size:
            return True
        if call.word in ("fit", "predict", "evaluate") and not given and size == 32:
            return True
    return False
