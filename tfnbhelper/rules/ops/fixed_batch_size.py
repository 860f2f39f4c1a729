"""Code that assumes a full batch meets the short last one.

Unless the number of samples divides evenly, the last batch is smaller than the batch size. A shape that
is written with the batch size then no longer matches the data. Take the size from the batch itself.

Advice: Take the number of samples from the batch itself, or pass drop_remainder=True to batch.

Before:
    rows = tf.reshape(images, [BATCH_SIZE, 784])

After:
    rows = tf.reshape(images, [-1, 784])
"""

from __future__ import annotations

import ast

from tfnbhelper.model.diagnosis import TensorInfo
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.mismatches.reshapes import reshape_parts, reshaping
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.operands import operands_of
from tfnbhelper.provenance.sizes import is_batch_size, shape_items
from tfnbhelper.source import edits
from tfnbhelper.source.effects import parameters
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_MAKERS = (
    *("ones", "zeros", "fill", "full", "randn", "rand"),
    *("normal", "uniform", "truncated_normal", "random_normal", "random_uniform"),
)


def _first_size(call: Ref) -> Ref | None:
    sizes = (
        reshape_parts(call)[1]
        if call.last_identifier == "reshape"
        else shape_items(call.arg(0, "shape", "size", "dims"))
    )
    return next(iter(sizes), call.arg(0) if call.last_identifier in ("ones", "zeros") else None)


def _batch_in_scope(case: Case, call: Ref, short: int) -> str | None:
    """The name of the batch of data where a tensor of the batch size is made."""
    scope = call.enclosing(ast.FunctionDef, ast.For)
    if not scope:
        return None
    names = [p.arg for p in parameters(scope.node)] if isinstance(scope.node, ast.FunctionDef) else []
    names += [r.name or "" for r in scope.walk(ast.Name) if r.span < call.span and r.is_store]
    live = [name for name in names if (value := case.variable(name)) and value.shape and value.shape[0] == short]
    unpacked = [
        r.text
        for r in scope.walk(ast.Name)
        if r.parent.items and r.name in names and r.parent.parent.children("targets")
    ]
    packed = {r.text for r in scope.walk(ast.Name) if any(t.items for t in r.parent.children("targets"))}
    return next((name for name in (*live, *names[:2], *unpacked) if name not in ("self", *packed)), None)


def _short_batch(case: Case, size: int) -> tuple[int, list[TensorInfo | None]] | None:
    if found := reshaping(case):
        rows = found.has[0] if len(found.has) > 1 else found.values * size // max(found.needs, 1)
        exact = rows and (-1 in found.wants or rows * found.needs == found.values * size)
        return (rows, found.tensors()) if rows and exact and rows < size and found.wants[0] == size else None
    shown = [tensor(o.label, o.value) for o in operands_of(case)]
    if case.loss and not (case.op and case.op.direct):
        shown = [tensor("targets", case.loss.target), tensor("predictions", case.loss.output)]
    rows_of = [info.shape[0] or 0 for info in shown if info and info.shape]
    rows = next((n % size for n in sorted(rows_of) if n % size), None)
    if not rows or len(set(rows_of)) < 2 or max(rows_of) > 2 * size:
        return None
    return rows, [mark(info, 0) for info in shown]


def find(case: Case) -> Finding | None:
    site = case.site
    if not site or not case.evidence.in_framework or not case.match_message(r"(?i)shape|dimension"):
        return None
    behind = case.calls_behind("reshape", *_MAKERS)
    fixed = {c: leading for c in behind if (leading := _first_size(c)) and is_batch_size(case, leading)}
    fixed = {
        c: size
        for c, size in fixed.items()
        if not calls_behind(size, "shape", "len") and "shape" not in resolve(size).text
    }
    first = next(iter(fixed.values()), None)
    size = case.integer(first)
    short = _short_batch(case, size) if size else None
    if not first or not short:
        return None
    rows, shown = short
    scope = first.enclosing(ast.FunctionDef, ast.For)
    for call in scope.calls("reshape", *_MAKERS) if scope else []:
        if (other := _first_size(call)) and other.text == first.text:
            fixed.setdefault(call, other)
    changes = []
    for call, ref in fixed.items():
        source, sizes = reshape_parts(call) if call.last_identifier == "reshape" else (None, [])
        batch = source.text if source else _batch_in_scope(case, call, rows)
        if source and all(case.integer(other) != -1 for other in sizes):
            changes += edits.replace(ref, "-1")
        elif batch and call.enclosing(ast.FunctionDef, ast.For):
            changes += edits.replace(
                ref, f"len({batch})" if case.is_from(call, "numpy") else f"{case.tf}.shape({batch})[0]"
            )
    summary = say(
        "{call} assumes a full batch of {size}, but the last batch has only {rows} samples.",
        call=next(iter(fixed)),
        size=size,
        rows=rows,
    )
    return Finding(summary, first, shown, [fix("Take the size from the batch itself", changes)], only_on_some_data=True)
