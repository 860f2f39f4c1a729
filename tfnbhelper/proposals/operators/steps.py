"""Takes out or redoes a step that gave data the wrong shape."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from itertools import combinations

from tfnbhelper.model.diagnosis import Edit, Shape
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import count, fits
from tfnbhelper.proposals.candidate import COMPELLING, LIKELY, PLAUSIBLE, POSSIBLE, Candidate, offer
from tfnbhelper.proposals.mismatch import Mismatch, Side
from tfnbhelper.proposals.mismatches.reshapes import reshape_parts
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.sizes import shape_items
from tfnbhelper.provenance.trails import Step, operand_of, parallel_steps
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref

_ONLY_REGROUP = ("reshape", "expand_dims", "squeeze", "flatten", "ravel", "transpose", "T", "swapaxes", "moveaxis")
_ENCODE = ("to_categorical", "one_hot", "argmax", "batch", "unbatch")
_RESIZE = ("resize", "Input", "load_img", "flow_from_directory", "image_dataset_from_directory", "zeros", "empty")
_MOST_STEPS = 12


def _effect(step: Step) -> str:
    if step.takes is None or step.gives is None:
        return ""
    return say("{step} turns {takes} into {gives}.", step=step.ref, takes=step.takes, gives=step.gives)


def _each(case: Case, step: Step, change: Callable[[Ref], list[Edit]]) -> list[Edit]:
    return [edit for ref in parallel_steps(case, step.ref) for edit in change(ref)]


def _dropped(ref: Ref) -> list[Edit]:
    operand = operand_of(ref)
    if not operand:
        return []
    if [target.text for target in ref.parent.children("targets")] == [operand.text]:
        return edits.remove_statement(ref)
    return edits.replace(ref, edits.operand(operand))


def _adds_axes(ref: Ref) -> bool:
    index = ref.child("slice")
    parts = [part.text for part in (index.items or [index])] if index else []
    return bool(parts) and all(part in (":", "...", "None") or part.endswith("newaxis") for part in parts)


def _data_steps(mismatch: Mismatch) -> Iterator[tuple[Side, Side, int, Step]]:
    for side, other in mismatch.pairings:
        plain = [step for step in side.steps if not step.is_layer and (step.gives != step.takes or step.gives is None)]
        for depth, step in enumerate({step.ref: step for step in plain[::-1]}.values()):
            yield side, other, len(plain) - depth, step


def drop_step(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    for side, other, depth, step in _data_steps(mismatch):
        if (step.last_identifier in (*_ONLY_REGROUP, *_ENCODE) or _adds_axes(step.ref)) and step.ref != mismatch.site:
            if step.last_identifier == "batch" and len(side.shape or ()) <= len(other.shape or ()):
                continue
            sample = (other.shape or ())[1:]
            fitted_before = bool(
                step.takes and any(sample) and (fits(step.takes[1:], sample) or fits(step.takes, sample))
            )
            fitted_before &= not fits((step.gives or ())[1:], sample) and not fits(step.gives or (), sample)
            prior = (
                LIKELY + 0.1 if fitted_before and step.last_identifier not in _ENCODE else PLAUSIBLE
            ) - 0.001 * depth
            title = say("Leave {step} out", step=step.last_identifier or "the new axis")
            yield from offer(prior, title, _each(case, step, _dropped), step.ref, _effect(step))


def _sizes(ref: Ref) -> list[Ref]:
    if ref.last_identifier == "reshape":
        return reshape_parts(ref)[1]
    given = (*ref.args, *ref.keywords.values())
    return next((items for argument in given if len(items := shape_items(argument)) > 1), [])


def _reshaped_to(shape: Shape) -> Callable[[Ref], list[Edit]]:
    def change(ref: Ref) -> list[Edit]:
        sizes, text = _sizes(ref), ", ".join(["-1", *map(str, shape[1:])])
        spelled_here = sizes and ref.contains(sizes[0])
        return [Edit(ref.unit.key, sizes[0].span[0], sizes[-1].span[1], text)] if spelled_here else []

    return change


def _swapping(first: int, second: int) -> Callable[[Ref], list[Edit]]:
    def change(ref: Ref) -> list[Edit]:
        a, b = _sizes(ref)[first], _sizes(ref)[second]
        return edits.replace(a, b.text) + edits.replace(b, a.text) if a.text != b.text else []

    return change


def redo_reshape(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    for _, other, depth, step in _data_steps(mismatch):
        if step.last_identifier not in ("reshape", *_RESIZE):
            continue
        sizes, wanted = _sizes(step.ref), other.shape or ()
        prior = LIKELY + 0.03 - 0.001 * depth
        for first, second in combinations(range(len(sizes)), 2) if len(sizes) <= 4 else ():
            values = [case.integer(sizes[index]) for index in (first, second)]
            # Only an axis of size 1 moves without scrambling the values.
            is_sound = step.last_identifier != "reshape" or 1 in values
            moves_samples = step.last_identifier == "reshape" and not first and mismatch.consumer != "samples"
            title = say("Swap {a} and {b}", a=sizes[first], b=sizes[second])
            changes = _each(case, step, _swapping(first, second))
            yield from offer(
                prior if is_sound and not moves_samples else POSSIBLE, title, changes, step.ref, _effect(step)
            )
        goals = [wanted, wanted[:-1]] if mismatch.consumer == "loss" else [wanted]
        goals += [(None, *step.takes[1:], 1), (None, count(step.takes[1:]))] if step.takes else []
        for rank, goal in enumerate(goals if step.last_identifier == "reshape" and step.ref != mismatch.site else []):
            each, total = count(goal[1:]), count(step.takes or (None,))
            if goal and each and not (total or each) % each:
                title = say("Reshape to {shape}", shape=(-1, *goal[1:]))
                yield from offer(
                    prior - 0.01 - 0.05 * rank, title, _each(case, step, _reshaped_to(goal)), step.ref, _effect(step)
                )


def keep_indexed_axis(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """An index takes its axis away, and a slice of one keeps it."""
    for _, _, depth, step in _data_steps(mismatch):
        index = step.ref.child("slice") if step.takes and step.gives is not None else None
        parts = (index.items or [index]) if index else []
        for position, part in enumerate(parts):
            if case.integer(part) is not None:
                change = _as_slice(position)
                yield from offer(
                    PLAUSIBLE - 0.001 * depth, "Keep the axis", _each(case, step, change), step.ref, _effect(step)
                )


def _as_slice(position: int) -> Callable[[Ref], list[Edit]]:
    def change(ref: Ref) -> list[Edit]:
        index = ref.child("slice") or ref
        part = (index.items or [index])[position]
        end = "" if part.literal == -1 else part.literal + 1 if isinstance(part.literal, int) else f"{part.text} + 1"
        return edits.replace(part, f"{part.text}:{end}")

    return change


def read_in_the_models_colours(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    for side, other, _, step in _data_steps(mismatch):
        wanted = {1: "L", 3: "RGB"}.get((other.shape or (0,))[-1] or 0) if len(other.shape or ()) == 4 else None
        if wanted == "RGB" and step.last_identifier == "open" and case.is_from(step.ref, "PIL"):
            changes = _each(case, step, lambda ref: edits.wrap(ref, "", '.convert("RGB")'))
            because = "Image.open keeps the channels that the file has."
            cost = "Transparency is ignored." if (side.shape or (0,))[-1] == 4 else None
            yield from offer(LIKELY, "Read it as RGB", changes, step.ref, because, cost)


def drop_listed_item(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """One of the tensors in a list has another rank than the consumer takes."""
    for side, other in mismatch.pairings:
        listed = shape_items(side.roots[0]) if side.roots else []
        whole = case.value(side.roots[0]) if listed else None
        members = whole.items if whole and len(whole.items) == len(listed) else map(case.value, listed)
        for item, value in zip(listed, members, strict=True) if len(listed) > 1 and other.shape else []:
            if value and value.shape == side.shape and value.rank != len(other.shape or ()):
                because = say("{item} is {shape}.", item=item, shape=value.shape)
                yield from offer(
                    COMPELLING - 0.2, say("Leave {item} out", item=item), edits.remove_item(item), item, because
                )


def swap_order(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """Two arguments, or two names that a result is unpacked into, may have changed places."""
    for side, _ in mismatch.pairings:
        for step in [step for step in side.steps if step.ref.is_call and not step.is_layer][:_MOST_STEPS]:
            unpacked = [name for target in step.ref.parent.children("targets") for name in target.items]
            given = [ref for ref in step.ref.args if case.kind(ref) in ("array", "tensor", "symbolic", "variable")]
            listed = step.ref.args[0].items if step.ref.args and step.ref == mismatch.site else []
            for group in (unpacked, given, listed):
                for a, b in combinations(group, 2) if len(group) <= 4 else ():
                    changes = edits.replace(a, b.text) + edits.replace(b, a.text) if a.text != b.text else []
                    prior = PLAUSIBLE - 0.05 if not isinstance(a.node, ast.Constant) else POSSIBLE
                    yield from offer(
                        prior, say("Swap {a} and {b}", a=a, b=b), changes, a, say("{a} stands before {b}.", a=a, b=b)
                    )
