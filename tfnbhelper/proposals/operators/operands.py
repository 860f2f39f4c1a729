"""Brings the operands of a product, a join or an element-wise operation into line."""

from __future__ import annotations

from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import fits, without
from tfnbhelper.proposals.candidate import LAST_RESORT, LIKELY, PLAUSIBLE, Candidate, offer
from tfnbhelper.proposals.changes import add_axes, change_data, one_hot, template
from tfnbhelper.proposals.mismatch import Mismatch, Side
from tfnbhelper.proposals.mismatches.losses import label_numbers
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.provenance.layers import failing_model
from tfnbhelper.source import edits
from tfnbhelper.source.pairs import fate_of_pairs
from tfnbhelper.source.refs import Ref


def _written(side: Side) -> Ref | None:
    return side.data.ref if side.data else None


def _transposed(case: Case, product: Ref, operand: Ref, letter: str) -> list[Edit]:
    if operand.last_identifier in ("transpose", "matrix_transpose") and len(operand.args) == 1:
        return edits.replace(operand, operand.args[0].text)
    if product.last_identifier == "matmul" and case.is_from(product, "tensorflow"):
        return edits.set_argument(product, f"transpose_{letter}", "True")
    return edits.wrap(operand, f"{case.tf}.linalg.matrix_transpose(", ")")


def reorient_product(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    site, left, right = mismatch.site, _written(mismatch.has), _written(mismatch.wants)
    a, b = mismatch.has.shape or (), mismatch.wants.shape or ()
    if mismatch.kind != "matmul-sizes" or not site or not left or not right:
        return
    if flag := site.arg(None, "transpose_a", "transpose_b"):
        yield from offer(LIKELY + 0.1, "Do not transpose", edits.remove_item(flag) * (a[-1:] == b[-2:-1]), site)
    elif len(a) == 1 and a == b[:1]:
        yield from offer(LIKELY + 0.1, say("Make {a} a row", a=left), edits.wrap(left, "", "[None, :]"), site)
    elif len(b) == 1 and b == a[-1:]:
        changes = edits.replace(site, f"{case.tf}.linalg.matvec({left.text}, {right.text})")
        yield from offer(LIKELY + 0.1, "Multiply by the vector", changes, site)
    elif min(len(a), len(b)) > 1:
        swapped = edits.replace(left, edits.operand(right)) + edits.replace(right, edits.operand(left))
        yield from offer(
            LIKELY + 0.1, say("Transpose {b}", b=right), _transposed(case, site, right, "b") * (a[-1] == b[-1]), site
        )
        yield from offer(LIKELY + 0.04, "Swap the operands", swapped * (b[-1] == a[-2]), site)
        # The left operand usually holds the samples, whose axes are the least likely to be wrong.
        prior = LIKELY + 0.02 if len(a) == 2 else PLAUSIBLE
        yield from offer(
            prior, say("Transpose {a}", a=left), _transposed(case, site, left, "a") * (a[-2] == b[-2]), site
        )


def join_otherwise(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """Along the one axis in which they differ, or with the axis that one of them lacks."""
    site, (short, long) = mismatch.site, sorted((mismatch.has, mismatch.wants), key=lambda side: len(side.shape or ()))
    a, b = short.shape or (), long.shape or ()
    if mismatch.kind != "joined-shapes-differ" or not site or not b:
        return
    axis, is_stack = case.integer(site.arg(1, "axis")) or 0, site.last_identifier == "stack"
    differing = [index for index, pair in enumerate(zip(a, b, strict=False)) if not fits(pair[:1], pair[1:])]
    if len(a) == len(b) == axis == 1 and not differing:
        yield from offer(LIKELY + 0.1, "Stack them as columns", edits.rename(site, "stack"), site)
    elif len(a) == len(b) and len(differing) == 1:
        changes = edits.set_argument(site, "axis", str(differing[0]), 1) + edits.rename(site, "concat") * is_stack
        yield from offer(LIKELY + 0.04, say("Join along axis {axis}", axis=differing[0]), changes, site)
    elif not is_stack and fits(a, without(b, (axis % len(b),))) and site.args:
        lacking = [(item, value) for item in site.args[0].items if (value := case.value(item)) and value.rank == len(a)]
        lacking = (
            lacking or [(short.data.ref, short.data.value)]
            if short.data and short.data.ref and short.data.value
            else []
        )
        change = add_axes((axis % len(b),), len(b))
        changes = [edit for item, value in lacking for edit in edits.fill(item, template(case, change, value))]
        yield from offer(LIKELY + 0.1, say("Give {b} that axis", b=short.label), changes, site)


def pair_all_rows(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    few, many = sorted((mismatch.has, mismatch.wants), key=lambda side: (side.shape or (0,))[0] or 0)
    a, b, site, ref = many.shape or (), few.shape or (), mismatch.site, _written(many)
    subtracts = bool(case.op and case.op.type in ("Sub", "SquaredDifference"))
    if subtracts and site and ref and len(a) == len(b) == 2 and a[1] == b[1]:
        sentence = "The result is {shape}: each row of {many} against each row of {few}."
        meaning = say(sentence, shape=(a[0], *b), many=many.label, few=few.label)
        if prior := {"picked from": LIKELY + 0.1, "kept": LAST_RESORT}.get(fate_of_pairs(site)):
            yield from offer(
                prior, "Take the differences between all pairs", edits.fill(ref, "{}[:, None, :]"), site, "", meaning
            )


def encode_labels(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """A loss of the user's own sets class ids against a score for each class."""
    labels, model = run_data(case, "y") if case.run else None, failing_model(case)
    numbers = label_numbers(labels) if labels else None
    classes = (model.outputs[0].shape or (0,))[-1] if model and len(model.outputs) == 1 else None
    in_own_loss = (
        mismatch.consumer == "operation" and labels and labels.ref in (*mismatch.has.roots, *mismatch.wants.roots)
    )
    if not in_own_loss or not labels or not numbers or not classes or not numbers.whole or numbers.one_hot:
        return
    if 0 <= (numbers.low or 0) < (numbers.high or 0) < classes:
        change = one_hot(case, classes, is_column=(labels.shape or ())[-1:] == (1,))
        because = say(
            "{labels} holds class ids, and the model gives a score for each of {classes} classes.",
            labels=labels.label,
            classes=classes,
        )
        title = say("One-hot encode {labels}", labels=labels.label)
        yield from offer(LIKELY + 0.14, title, change_data(case, labels, change, keep=True), labels.origin, because)
