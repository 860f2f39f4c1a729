"""The equation of an `einsum` does not fit its operands.

Each operand needs one letter for each of its axes, and a letter must have the same size wherever it stands.

Advice: Give each operand one letter for each axis, and the same letter only to axes of one size.

Before:
    tf.einsum("bi,ij->bj", x, w)  # (8, 16) and (4, 16)

After:
    tf.einsum("bi,ji->bj", x, w)
"""

from __future__ import annotations

from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve


def _clash(terms: list[str], shapes: list[Shape]) -> str | None:
    sizes: dict[str, set[int]] = {}
    for term, shape in zip(terms, shapes, strict=True):
        for letter, size in zip(term, shape, strict=True):
            sizes.setdefault(letter, set()).update([size] if size else [])
    return next((letter for letter, seen in sizes.items() if len(seen) > 1), None)


def find(case: Case) -> Finding | None:
    call = case.call("einsum") if case.evidence.in_framework else None
    equation = resolve(call.args[0]) if call and call.args else None
    if not call or not equation or not isinstance(text := equation.literal, str) or "..." in text:
        return None
    left, arrow, result = text.replace(" ", "").partition("->")
    terms, values = left.split(","), [case.value(ref) for ref in call.args[1:]]
    shapes = [value.shape for value in values if value and value.shape is not None]
    if len(shapes) != len(terms):
        return None
    shown = [
        tensor(f"{ref.label} as {term}", value) for ref, term, value in zip(call.args[1:], terms, values, strict=False)
    ]
    for ref, term, shape in zip(call.args[1:], terms, shapes, strict=False):
        if len(term) != len(shape):
            return Finding(
                say(
                    "{operand} has {rank} axes, but the equation gives it the letters {term}.",
                    operand=ref,
                    rank=len(shape),
                    term=term,
                ),
                call,
                shown,
            )
    letter = _clash(terms, shapes)
    if not letter:
        return None
    swapped = [*terms[:-1], terms[-1][:-2] + terms[-1][:-3:-1]]
    changes = [] if _clash(swapped, shapes) else edits.set_string(equation, ",".join(swapped) + arrow + result)
    return Finding(
        say("The letter {letter} stands for axes of different sizes.", letter=letter),
        call,
        shown,
        [fix("Swap the last two letters of the last operand", changes)],
    )
