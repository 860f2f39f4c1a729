"""Sets a size where it is written, or takes it from the data."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import count
from tfnbhelper.proposals.candidate import LAST_RESORT, LIKELY, NEW_ARCHITECTURE, PLAUSIBLE, POSSIBLE, Candidate, offer
from tfnbhelper.proposals.mismatch import Mismatch, Side, differing_sizes
from tfnbhelper.proposals.mismatches.reshapes import Reshaping, fitting_shapes
from tfnbhelper.proposals.sizes import correct, correct_shape
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import ROLES, run_data
from tfnbhelper.provenance.sizes import shape_items
from tfnbhelper.provenance.trails import Size, Step, parallel_steps, sizes_of
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.origins import aliases, resolve
from tfnbhelper.source.refs import Ref

MAKES_VALUES = re.compile(
    r"rand\w*|normal|uniform|truncated_normal|integers|choice|standard_normal|arange|linspace|range|eye|make_\w+"
    r"|zeros|ones|full|fill|empty"
)
_MOST_STEPS = 40


def _holds_weights(side: Side) -> bool:
    return any(step.ref.last_identifier in ("Variable", "add_weight") for step in side.steps[:6])


def _stands_for_data(case: Case, side: Side, step: Step) -> bool:
    """Data is what it is, also where the notebook makes it up. Weights, buffers and noise are the author's to size."""
    if not MAKES_VALUES.fullmatch(step.ref.last_identifier):
        return False
    is_buffer = step.ref.last_identifier in ("zeros", "ones", "full", "fill", "empty")
    made_for_the_call = bool(case.failing and step.ref.runs_at >= case.failing.order)
    return not (_holds_weights(side) or is_buffer or made_for_the_call)


def _setting(case: Case, sizes: dict[Size, int], prior: float, because: str) -> Iterator[Candidate]:
    """At the constant that it comes from, or else where it is used."""
    first, new = next(iter(sizes.items()))
    refs = tuple(size.ref for size in sizes)
    parts = [correct(case, size.ref, value, refs) for size, value in sizes.items()]
    title = say(
        "Use {new} instead of {old} in {step}",
        step=first.step.ref.last_identifier or "the slice",
        new=new,
        old=first.value,
    )
    cost = (
        NEW_ARCHITECTURE if first.step.is_layer and first.step.last_identifier not in ("Input", "InputLayer") else None
    )
    at_home = [edit for part in parts for edit in part.edits] + _in_parallel_steps(case, sizes)
    home = resolve(first.ref)
    if home.last_identifier == "len" and (first.step.last_identifier == "range" or not first.step.ref.is_call):
        return  # a shorter run through the data would leave samples out
    if not isinstance(home.node, (ast.Name, ast.Constant, ast.BinOp, ast.UnaryOp)):
        prior *= 0.6  # it was measured on data, which is better evidence than a number that was typed
    prior -= 0.01 * (home != first.ref)  # a number typed in place goes stale sooner than a setting
    in_model = first.step.is_layer or first.step.last_identifier == "Input"
    if in_model and home != first.ref and _shapes_the_training_data(case, home):
        meaning = say("The data is then made with {new} too, so the model learns another task.", new=new)
        yield from offer(LAST_RESORT, title, at_home, parts[0].origin, because, meaning)
    elif not _sizes_the_data(case, first):
        yield from offer(prior, title, at_home, parts[0].origin, because, cost)
    in_place = [edit for size, value in sizes.items() for edit in edits.replace(size.ref, str(value))]
    yield from offer(prior - 0.03, title, in_place + _in_parallel_steps(case, sizes), first.ref, because, cost)


def _shapes_the_training_data(case: Case, home: Ref) -> bool:
    given = [data.ref for role in ROLES if case.run and (data := run_data(case, role)) and data.ref]
    return any(home in lineage(ref) for ref in given)


def _sizes_the_data(case: Case, size: Size) -> bool:
    """Whether data that was made before the failure agrees with a constant."""
    names = {ref.text for ref in aliases(size.ref)[:-1] if not ref.function}
    sources = [
        call
        for call in case.relevant_nodes(ast.Call)
        if MAKES_VALUES.fullmatch(call.last_identifier) and call != size.step.ref
    ]
    early = [call for call in sources if case.failing and not call.function and call.runs_at < case.failing.order]
    return any(ref.text in names for call in early if call.last_identifier != "range" for ref in call.walk())


def _in_parallel_steps(case: Case, sizes: dict[Size, int]) -> list[Edit]:
    changes = []
    for size, value in (pair for pair in sizes.items() if pair[0].ref.literal is not None):
        place = [ref.node for ref in size.step.ref.walk()]
        for twin in parallel_steps(case, size.step.ref)[1:] if size.ref.node in place else []:
            changes += edits.replace(list(twin.walk())[place.index(size.ref.node)], str(value))
    return changes


def _worded(size: Size) -> str:
    home = resolve(size.ref)
    names = [ref.text for ref in aliases(size.ref)[:-1] if ref.name or ref.last_identifier]
    if names and home.location != size.step.ref.location:
        return say("The {size} comes from {name}.", size=size.value, name=names[-1])
    return say(
        "The {size} is what {step} is given.", size=size.value, step=size.step.ref.last_identifier or "the slice"
    )


def set_size(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    for side, other in mismatch.pairings:
        pairs = differing_sizes(mismatch, side, other)
        makers = [side.maker_of(old) for old, _ in pairs]
        is_written = (
            bool(makers) and all(isinstance(maker, Size) for maker in makers) and mismatch.consumer != "reshape"
        )
        steps = [step for step in side.steps if not _stands_for_data(case, side, step) and sizes_of(case, step)]
        for depth, step in enumerate(steps[:_MOST_STEPS]):
            sizes = sizes_of(case, step)
            fading = 0.004 * depth + 0.04 * (not step.is_layer and step.last_identifier != "Input")
            fading -= 0.02 * (_holds_weights(side) and bool(MAKES_VALUES.fullmatch(step.last_identifier)))
            for size in sizes:
                yield from _equal(case, size, sizes, pairs, (LIKELY if size in makers else POSSIBLE + 0.05) - fading)
                if not is_written and not mismatch.told and _may_scale(mismatch, size):
                    for old, new in pairs:
                        yield from _scaled(case, size, sizes, old, new, POSSIBLE - fading + 0.2 * (step in makers))


def _equal(
    case: Case, size: Size, beside: list[Size], pairs: list[tuple[int, int]], prior: float
) -> Iterator[Candidate]:
    """A size that is itself the one that differs: with the others of its shape that do, or alone."""
    for new in (new for old, new in pairs if old == size.value):
        wanted = {**dict(pairs[::-1]), size.value: new}
        together = {
            other: wanted[other.value] for other in beside if other.group == size.group and other.value in wanted
        }
        yield from _setting(case, {size: new} | together, prior, _worded(size))
        yield from _setting(case, {size: new}, prior - 0.05, _worded(size))


def _may_scale(mismatch: Mismatch, size: Size) -> bool:
    """A layer's width decides the last axis, and its other numbers decide those in the middle."""
    step = size.step
    if not step.is_layer or step.last_identifier in ("Reshape", "Input"):
        return step.changes_shape or step.gives is None
    is_width = size.ref == step.ref.arg(0, "units", "filters") and not re.search(
        "Pool|Sampling|Repeat", step.last_identifier
    )
    return ("last" if is_width else "middle") in mismatch.differences


def _scaled(case: Case, size: Size, beside: list[Size], old: int, new: int, prior: float) -> Iterator[Candidate]:
    """A factor, a stride or a margin that the size was computed from."""
    if size.value == old or size.value < 1 or size.keyword == "batch_size":
        return
    twins = [other for other in beside if other.value == size.value and other.group == size.group and size.group.items]
    ratio, step = new / old, size.step
    divides = bool(re.search("Pool|Conv(?!.*Transpose)", step.last_identifier))
    options = [(size.value / ratio if divides else size.value * ratio, twins or [size])]
    options += [(size.value * ratio, [size]), (size.value * math.sqrt(ratio), twins)]
    options += [(size.value + sign * (new - old), twins or [size]) for sign in (1, -1) if abs(new - old) <= 4]
    because = say("{step} gives {shape}.", step=step.label, shape=step.gives) if step.gives else ""
    for rank, (value, group) in enumerate(options):
        if group and value >= 1 and abs(value - round(value)) < 1e-9:
            yield from _setting(case, dict.fromkeys(group, round(value)), prior - 0.02 * rank, because)


def regrow(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """A decoder starts from maps of some size, and the Dense layer before them must change with it."""
    for side, other in mismatch.pairings:
        layers = [step for step in side.steps if step.is_layer]
        start = next((step for step in layers if step.last_identifier == "Reshape" and step.gives), None)
        dense = (
            next((step for step in layers[layers.index(start) :] if step.last_identifier == "Dense"), None)
            if start
            else None
        )
        shape, units = start and start.ref.arg(0, "target_shape"), dense and dense.ref.arg(0, "units")
        if not start or not shape or not units or not side.shape or len(side.shape) != len(other.shape or ()):
            continue
        old = (start.gives or ())[1:]
        grown = [
            (a or 0) * (c or 0) / (b or 1)
            for a, b, c in zip(old, side.shape[1:-1], (other.shape or ())[1:], strict=False)
        ]
        new = (*map(round, grown), *old[len(grown) :])
        if all(size >= 1 and size.is_integer() for size in grown) and new != old:
            changes = edits.replace(shape, str(new)) + edits.replace(units, " * ".join(map(str, new)))
            because = say("The maps grow from the {old} that Reshape makes.", old=old)
            yield from offer(PLAUSIBLE, say("Start from {new}", new=new), changes, shape, because, NEW_ARCHITECTURE)


def read_another_axis(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """A size or a shape that is read from data, but from the wrong end of its shape."""
    steps = [step for side, _ in mismatch.pairings for step in side.steps[:_MOST_STEPS] if step.ref.is_call]
    arguments = [ref for step in steps for ref in (*step.ref.args, *step.ref.keywords.values())]
    for ref in dict.fromkeys(resolve(part) for given in arguments for part in shape_items(given) or [given]):
        whole = ref.child("value") if isinstance(ref.node, ast.Subscript) else ref
        value, index = case.value(whole), ref.child("slice")
        shape = value.as_shape if whole and value and "shape" in whole.text.lower() and not whole.items else None
        if not whole or not shape or len(shape) < 2:
            continue
        because = say(
            "{ref} is {now}, since {whole} is {shape}.", ref=ref, now=_shown(case, ref), whole=whole, shape=shape
        )
        if not index:
            because = say("{whole} is {shape}, with the samples first.", whole=whole, shape=shape)
        takes_one = index and not isinstance(index.node, ast.Slice)
        options = [*map(str, range(1, len(shape) - 1)), "-1", "0"][::-1] if takes_one else ["1:", "-1:", "1:-1", ":-1"]
        if takes_one and mismatch.consumer in ("model", "loss"):
            options = [
                text
                for text in options
                if shape[int(text)] in (*(mismatch.has.shape or ()), *(mismatch.wants.shape or ()))
            ]
        elif not takes_one and mismatch.consumer != "weight":
            options = options[:1]
        sizes_a_weight = any(step.last_identifier == "add_weight" and step.ref.contains(ref) for step in steps)
        doubt = 0.1 * (mismatch.consumer == "operation" and not sizes_a_weight)
        for rank, text in enumerate(options):
            changes = edits.replace(index, text) if index else edits.wrap(ref, "", f"[{text}]")
            prior = LIKELY + 0.02 - 0.03 * rank - doubt if text != "0" else POSSIBLE
            yield from offer(prior, say("Use {whole}[{text}]", whole=whole, text=text), changes, ref, because)
        if takes_one and ref.parent.items and case.integer(index) == 0:
            yield from offer(PLAUSIBLE, "Leave the number of samples out", _without_item(ref), ref, because)


def _shown(case: Case, ref: Ref) -> object:
    value = case.value(ref)
    return value and (value.integer if value.kind == "number" else value.as_shape)


def _without_item(item: Ref) -> list[Edit]:
    rest = [other.text for other in item.parent.items if other != item]
    return edits.replace(item.parent, f"({', '.join(rest)}{',' * (len(rest) == 1)})")


def fit_reshape(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """The shape nearest to the one that a Reshape layer asks for which holds the values."""
    has, wants = (mismatch.has.shape or ())[1:], (mismatch.wants.shape or ())[1:]
    given = mismatch.site.arg(0, "target_shape") if mismatch.site and mismatch.kind == "reshape-layer-size" else None
    nearest = fitting_shapes(Reshaping(count(has) or 0, (1, *has), wants, None, None, [], False))[:1]
    spare = len(has) - len(wants)
    # Neighbouring axes that become one keep the others apart, as when maps are read as steps.
    merged = [(*has[:i], count(has[i : i + spare + 1]), *has[i + spare + 1 :]) for i in range(len(wants))][::-1]
    for rank, shape in enumerate([*nearest, *merged[: 2 * (spare > 0 and None not in has)]] if given else []):
        assert given
        fitted, title = correct_shape(case, given, wants, shape), say("Reshape to {shape}", shape=shape)
        yield from offer(LIKELY - 0.05 - 0.02 * rank, title, fitted.edits, fitted.origin)


def flatten_to_fit(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """A reshape with -1 hides a wrong size, and changes the number of samples instead."""
    for side, _ in mismatch.pairings:
        for step in (step for step in side.steps if step.last_identifier == "reshape" and step.takes and step.gives):
            sizes, takes = sizes_of(case, step), step.takes or ()
            each = count(takes[1:])
            if len(sizes) == 2 and sizes[0].value == -1 and each and len(takes) > 2 and sizes[1].value != each:
                because = say(
                    "{step} cuts samples of {each} values into rows of {size}.",
                    step=step.ref,
                    each=each,
                    size=sizes[1].value,
                )
                yield from _setting(case, {sizes[1]: each}, LIKELY, because)
