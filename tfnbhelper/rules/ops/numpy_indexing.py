"""A tensor is indexed with an array of positions, as in NumPy.

Square brackets on a tensor take numbers, slices and boolean masks. Lists of positions go through `tf.gather`,
and pairs of positions through `tf.gather_nd`.

Advice: Use tf.gather or tf.boolean_mask.

Before:
    best = boxes[order]

After:
    best = tf.gather(boxes, order)
"""

from __future__ import annotations

import ast

from tfnbhelper._walks import first_of
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, choice, fix, tensors_at, when_said
from tfnbhelper.source import edits
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref


def _is_positions(case: Case, index: Ref) -> bool:
    value = case.value(index)
    if value:
        return value.kind == "list" or bool(value.is_tensor and value.rank and value.dtype != "bool")
    return index.is_call or isinstance(resolve(index).node, (ast.Call, ast.Subscript))


def _gathered(case: Case, pick: Ref) -> list[Edit]:
    subject = pick.value
    index = pick.child("slice")
    if not subject or not index:
        return []
    parts = index.items if isinstance(index.node, ast.Tuple) else [index]
    lists = [part for part in parts if _is_positions(case, part)]
    if len(lists) == len(parts) == 2:
        pairs = ", ".join(f'{case.tf}.cast({part.text}, "int32")' for part in parts)
        return edits.replace(pick, f"{case.tf}.gather_nd({subject.text}, {case.tf}.stack([{pairs}], axis=-1))")
    if len(lists) != 1 or any(part.text not in (":", "...") for part in parts if part not in lists):
        return []
    position = parts.index(lists[0])
    axis = position - len(parts) if "..." in [part.text for part in parts[:position]] else position
    return edits.replace(
        pick, f"{case.tf}.gather({subject.text}, {lists[0].text}" + (f", axis={axis})" if axis else ")")
    )


@when_said(r"Only integers, slices \(`:`\), ellipsis.{0,100}valid indices, got (array|<tf.Tensor|\[|range|Index)")
def find(case: Case, said: Said) -> Finding:
    pick = first_of(ref for ref in case.candidates(ast.Subscript) if _gathered(case, ref))
    if not pick:
        return Finding(say("A tensor cannot be indexed with an array of positions."), case.site)
    subject = pick.value
    index = pick.child("slice") or pick
    summary = say(
        "{subject} is a tensor, which cannot be indexed with the positions in {index}.", subject=subject, index=index
    )
    around = pick.function.walk(ast.Subscript) if pick.function else case.relevant_nodes(ast.Subscript)
    same = [
        ref for ref in around if ref.unit is pick.unit and not ref.is_store and ref.text.endswith(f"[{index.text}]")
    ]
    of_tensors = [ref for ref in same if case.kind(ref.value) in ("tensor", "variable", "symbolic")]
    changes = [edit for ref in dict.fromkeys([pick, *of_tensors]) for edit in _gathered(case, ref)]
    shown = tensors_at(case, subject, index)
    plan = fix(say("Use tf.gather"), changes, does=Action.REPLACE_CALL)
    numbers = case.facts(index).statistics
    if numbers and (numbers.low, numbers.high) == (0, 1) and case.facts(index).length == case.facts(subject).length:
        plan = choice(say("Use tf.gather"), changes, say("The zeros and ones are read as positions, not as a mask."))
    return Finding(summary, pick, shown, [plan])
