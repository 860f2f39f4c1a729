"""Lets a size follow the number of samples that a batch happens to have."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import count
from tfnbhelper.proposals.candidate import LIKELY, PLAUSIBLE, Candidate, offer
from tfnbhelper.proposals.mismatch import Mismatch
from tfnbhelper.proposals.mismatches.reshapes import reshape_parts
from tfnbhelper.proposals.operators.sizes import (
    MAKES_VALUES,
)
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.sizes import is_batch_size
from tfnbhelper.provenance.trails import sizes_of
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import aliases, definition, dotted_name
from tfnbhelper.source.refs import Ref


def follow_the_batch(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """One side has a fixed number of rows, and the other as many as there happen to be."""
    for side, other in mismatch.pairings:
        rows, wanted = (side.shape or (None,))[0], (other.shape or (None,))[0]
        fixed = [
            size for step in side.steps for size in sizes_of(case, step)[:1] if wanted and size.value == rows != wanted
        ]
        sources = [ref for root in other.roots if root for ref in lineage(root) if ref.name]
        batches = [ref for ref in sources if (value := case.value(ref)) and value.shape and value.shape[0] == wanted]
        for link in dict.fromkeys(link for size in fixed if not size.step.is_layer for link in aliases(size.ref)):
            names = dict.fromkeys(ref.text for ref in batches if _is_visible(ref, link))
            prior = LIKELY + 0.05 if is_batch_size(case, link) or re.search("(?i)batch", link.text) else PLAUSIBLE
            for name in list(names)[:2]:
                in_graph = case.kind(next(ref for ref in batches if ref.text == name)) == "symbolic"
                code = f"{case.tf}.shape({name})[0]" if in_graph else f"len({name})"
                same = [ref for ref in link.scope.walk(type(link.node)) if ref.text == link.text and _sizes_rows(ref)]
                changes = [
                    edit for ref in [link, *same] if _is_visible_name(name, ref) for edit in edits.replace(ref, code)
                ]
                because = say(
                    "{size} is always {rows}, but {name} has {wanted} rows.",
                    size=link,
                    rows=rows,
                    name=name,
                    wanted=wanted,
                )
                yield from offer(
                    prior, "Take the size from the batch itself", changes, link, because, None, "fixed-batch-size"
                )


def _sizes_rows(ref: Ref) -> bool:
    call = ref.enclosing(ast.Call)
    return bool(
        call and MAKES_VALUES.fullmatch(call.last_identifier) and dotted_name(call) and call.last_identifier != "range"
    )


def _is_visible(use: Ref, place: Ref) -> bool:
    return use.scope == place.scope and _is_visible_name(use.text, place)


def _is_visible_name(name: str, place: Ref) -> bool:
    found = definition(place, name)
    return bool(found and place.scope.contains(found.target) or found and not place.function)


def free_the_rows(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """The first size of a reshape is worked out from the batch size."""
    sizes = reshape_parts(mismatch.site)[1] if mismatch.site and mismatch.kind == "reshape-size" else []
    if not sizes or any(case.integer(size) == -1 for size in sizes):
        return
    parts = [part for link in aliases(sizes[0]) for part in link.walk(ast.Name, ast.Attribute, ast.Subscript)]
    batch = next((part for part in parts[::-1] if case.integer(part) and is_batch_size(case, part)), None)
    full, needs = case.integer(batch), count(mismatch.wants.shape or ())
    rows, rest = divmod((count(mismatch.has.shape or ()) or 0) * (full or 0), needs or 1)
    if batch and rows and not rest:
        sentence = "{size} is always {full}, but this batch has {rows}."
        because = say(sentence, size=batch, full=full, rows=rows)
        title, changes = "Take the size from the batch itself", edits.replace(sizes[0], "-1")
        yield from offer(LIKELY + 0.1, title, changes, sizes[0], because, kind="fixed-batch-size")
