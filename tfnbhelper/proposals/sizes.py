"""Correcting a number at the place where a person would: the constant, the setting or the argument."""

from __future__ import annotations

import ast
from collections import Counter
from dataclasses import dataclass

from tfnbhelper.model.diagnosis import Edit, Shape
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.sizes import place_to_correct, shape_items
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


@dataclass(frozen=True)
class Correction:
    origin: Ref
    edits: list[Edit]


def correct(case: Case, ref: Ref, size: int, also: tuple[Ref, ...] = ()) -> Correction:
    home, old = place_to_correct(case, ref, also), case.integer(ref)
    counted = isinstance(home.node, (ast.Call, ast.Attribute, ast.Subscript)) and home == resolve(ref)
    if counted and old is not None and size == old + 1:
        return Correction(home, edits.fill(home, "{} + 1"))
    if isinstance(home.node, ast.BinOp) and old is not None:
        left, right = home.at(home.node.left), home.at(home.node.right)
        if case.integer(left) == size and isinstance(right.literal, int):
            return Correction(home, edits.replace(home, left.text))
    return Correction(home, edits.replace(home, str(size)))


def correct_shape(case: Case, ref: Ref, old: Shape, new: Shape) -> Correction:
    """Change only the sizes that differ, where the shape is spelled out."""
    items = shape_items(ref)
    if len(items) == len(old) == len(new) and Counter(old) != Counter(new):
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
