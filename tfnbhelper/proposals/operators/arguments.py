"""Sets or flips an argument that decides a shape."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.candidate import LAST_RESORT, LIKELY, NEW_ARCHITECTURE, PLAUSIBLE, POSSIBLE, Candidate, offer
from tfnbhelper.proposals.mismatch import Mismatch, Side
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.trails import Size, Step, parallel_steps
from tfnbhelper.source import edits
from tfnbhelper.source.origins import definition, dotted_name, resolve
from tfnbhelper.source.refs import Ref, ref_of


@dataclass(frozen=True)
class _Option:
    """A value may hold {last}, {size} or {length}: the last size, the image size or the length that is wanted."""

    callee: str
    keyword: str
    values: tuple[str, ...]
    moves: str  # the part of a shape that it changes, if that is known
    prior: float
    position: int | None = None
    in_all_calls: bool = False  # such calls agree with each other, so all of them change


_FLAG = ("True", "False")
_LOADERS = r"flow_from_\w+|image_dataset_from_directory|load_img"
_REDUCTIONS = r"(reduce_)?(sum|mean|max|min|prod|std|var|variance|logsumexp|all|any)|norm"
_WITH_AXIS = (
    rf"{_REDUCTIONS}|concat|[cC]oncatenate|stack|expand_dims|squeeze|split|unstack|gather|arg(max|min)|repeat|append"
)
_RECURRENT, _CONVOLUTIONS, _POOLS = "LSTM|GRU|RNN|SimpleRNN", r"\w*Conv\dD\w*", r"(Max|Average)Pool\dD"
_CLASS_MODES = ('"categorical"', '"binary"', '"sparse"', '"input"')
_OPTIONS = (
    _Option(f"{_RECURRENT}|ConvLSTM.D", "return_sequences", _FLAG, "rank", LIKELY),
    _Option(_RECURRENT, "return_state", _FLAG, "rank", POSSIBLE),
    _Option(f"{_CONVOLUTIONS}|{_POOLS}", "padding", ('"same"', '"valid"'), "middle", PLAUSIBLE + 0.08),
    _Option(f"{_CONVOLUTIONS}|{_POOLS}", "padding", ('"same"',), "middle", POSSIBLE, in_all_calls=True),
    _Option(_CONVOLUTIONS, "strides", ("1", "2"), "middle", POSSIBLE, 2),
    _Option(f"{_CONVOLUTIONS}|{_POOLS}", "data_format", ('"channels_last"',), "middle", PLAUSIBLE, in_all_calls=True),
    _Option("Bidirectional", "merge_mode", ('"sum"',), "last", POSSIBLE - 0.1),
    _Option("applications", "pooling", ('"avg"', "None"), "rank", LIKELY - 0.05),
    _Option("applications", "include_top", ("False",), "rank", LIKELY),
    _Option("applications", "classes", ("{last}",), "last", PLAUSIBLE),
    _Option(_LOADERS, "color_mode", ('"grayscale"', '"rgb"'), "last", LIKELY, in_all_calls=True),
    _Option(r"flow_from_\w+|load_img", "target_size", ("{size}",), "middle", LIKELY, in_all_calls=True),
    _Option("image_dataset_from_directory", "image_size", ("{size}",), "middle", LIKELY, in_all_calls=True),
    _Option(r"flow_from_\w+", "class_mode", _CLASS_MODES, "labels", LIKELY, in_all_calls=True),
    _Option(r"\w+_from_directory", "label_mode", (*_CLASS_MODES[:2], '"int"'), "labels", LIKELY, in_all_calls=True),
    _Option("decode_(png|jpeg|image|bmp)", "channels", ("{last}",), "last", LIKELY, 1),
    _Option("to_categorical", "num_classes", ("{last}",), "last", LIKELY, 1, in_all_calls=True),
    _Option("pad_sequences", "maxlen", ("{length}",), "middle", LIKELY, 1),
    _Option("TextVectorization", "output_sequence_length", ("{length}",), "middle", LIKELY),
    _Option(_REDUCTIONS, "keepdims", _FLAG, "rank", LIKELY - 0.05),
    _Option(_WITH_AXIS, "axis", ("-1", "1", "0", "2"), "", PLAUSIBLE + 0.05),
)
_MOST_OF_A_KIND = 12


def _is_called(step: Step, pattern: str) -> bool:
    if pattern == "applications":
        return ".applications." in dotted_name(step.ref) and step.last_identifier[:1].isupper()
    is_of_tensors = pattern not in (_WITH_AXIS, _REDUCTIONS) or bool(
        dotted_name(step.ref) or step.ref.receiver and step.takes
    )
    is_of_tensors &= step.last_identifier != "append" or bool(dotted_name(step.ref))
    return step.ref.is_call and is_of_tensors and bool(re.fullmatch(pattern, step.last_identifier))


def _position(call: Ref, option: _Option) -> int | None:
    if option.keyword != "axis":
        return option.position
    after_operand = int(bool(dotted_name(call)) and not call.last_identifier[:1].isupper())
    return after_operand + (call.last_identifier in ("split", "gather", "repeat", "append"))


def _spelled(case: Case, value: str, other: Side, place: Ref) -> list[str]:
    """The code for a value. A size is taken from where the other side has it, if that is known at `place`."""
    shape = other.shape or ()
    if "{" not in value:
        return [value]
    wanted = {"{last}": shape[-1:], "{length}": shape[1:2], "{size}": shape[1:3] if len(shape) == 4 else ()}[value]
    if not wanted or None in wanted:
        return []
    maker = other.maker_of(wanted[0] or 0) if len(wanted) == 1 else None
    names = list(maker.ref.walk(ast.Name)) if isinstance(maker, Size) else []
    shared = names and all(definition(place, name.text) == definition(name) for name in names)
    return (
        [maker.ref.text] * bool(shared) + [str(wanted[0])]
        if isinstance(maker, Size)
        else [str(wanted[0] if len(wanted) == 1 else wanted)]
    )


def _setting(call: Ref, option: _Option, code: str) -> list[Edit]:
    given = call.arg(_position(call, option), option.keyword)
    if given and resolve(given).text.strip("'\"") == code.strip('"'):
        return []
    is_default = not given and code in ("False", '"valid"', '"channels_last"', "None")
    return [] if is_default else edits.set_argument(call, option.keyword, code, _position(call, option))


def _state_of(step: Step, option: _Option) -> str:
    given = step.ref.arg(_position(step.ref, option), option.keyword)
    if not given:
        return say("{step} is not given {keyword}.", step=step.ref.last_identifier, keyword=option.keyword)
    return say(
        "{step} has {keyword}={value}.", step=step.ref.last_identifier, keyword=option.keyword, value=resolve(given)
    )


def set_option(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    relevant = {"", *mismatch.differences, *["labels"] * (mismatch.consumer == "loss")}
    both = [step for side, _ in mismatch.pairings for step in side.steps]
    for side, other in mismatch.pairings:
        for option in (option for option in _OPTIONS if option.moves in relevant):
            steps = list({step.ref: step for step in side.steps[::-1] if _is_called(step, option.callee)}.values())[
                ::-1
            ]
            if option.in_all_calls:
                steps = sorted(steps, key=lambda step: not _trims(case, step))[:1]
            for depth, step in enumerate(steps[:_MOST_OF_A_KIND]):
                peers = _peers(case, step, option, both) if option.in_all_calls else parallel_steps(case, step.ref)
                codes = [code for value in option.values for code in _spelled(case, value, other, step.ref)]
                for rank, code in enumerate(codes):
                    changes = [edit for call in peers for edit in _setting(call, option, code)]
                    title = say(
                        "Give {step} {keyword}={code}", step=step.ref.last_identifier, keyword=option.keyword, code=code
                    )
                    origin = step.ref.arg(_position(step.ref, option), option.keyword) or step.ref
                    cost = NEW_ARCHITECTURE if step.is_layer and "return" not in option.keyword else None
                    prior = option.prior - 0.005 * (depth + rank)
                    if code == '"valid"' and "Transpose" not in step.last_identifier:
                        prior = POSSIBLE  # a border that is trimmed may make up for any other surplus
                    if mismatch.kind == "maps-shrink-to-nothing" and option.keyword in ("padding", "strides"):
                        prior = LAST_RESORT  # any of them makes room, and nothing tells which was meant
                    yield from offer(prior, title, changes, resolve(origin), _state_of(step, option), cost)


def _trims(case: Case, step: Step) -> bool:
    """Whether a convolution changes the size by its border, and so is where two sizes may part."""
    if not _is_called(step, _CONVOLUTIONS):
        return False
    if step.layer:
        return step.layer.setting("padding") == "valid" and max(step.layer.setting("kernel_size") or (1,)) > 1
    return not step.ref.arg(3, "padding") and case.integer(step.ref.arg(1, "kernel_size")) != 1


def _peers(case: Case, step: Step, option: _Option, steps: list[Step]) -> list[Ref]:
    """The calls of its kind: on either trail, further on in its function, and for the cell's other data."""
    around = step.ref.function.calls() if step.ref.function and step.is_layer else []
    calls = [*(other.ref for other in steps), *around, *([] if step.is_layer else case.relevant_nodes(ast.Call))]
    return [call for call in dict.fromkeys(calls) if _is_called(Step(call), option.callee)]


def sequences_but_for_the_last(call: Ref) -> list[Edit]:
    """For a recurrent layer made in a loop: every pass returns the whole sequence, but for the last."""
    loop = call.enclosing(ast.For)
    target, over = (loop.child("target"), loop.child("iter")) if loop else (None, None)
    if not loop or not target or not over or loop.function != call.function:
        return []
    changes: list[Edit] = []
    if over.last_identifier == "range" and len(over.args) in (1, 2):
        flag = f"{target.text} < {edits.operand(over.args[-1])} - 1"
    elif over.last_identifier == "enumerate" and len(over.args) == 1 and target.items:
        flag = f"{target.items[0].text} < len({over.args[0].text}) - 1"
    elif not over.is_call:
        flag = f"depth < len({over.text}) - 1"
        changes = edits.wrap(target, "depth, ", "") + edits.wrap(over, "enumerate(", ")")
    else:
        return []
    return changes + edits.set_argument(call, "return_sequences", flag)


def pad_convolutions(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """The convolutions that trim a border on one side, and not on the other."""
    for side, other in mismatch.pairings if "middle" in mismatch.differences and mismatch.wants.shape else ():
        trimming = [step for step in side.steps[::-1] if _trims(case, step) and step not in other.steps]
        changes = [edit for step in trimming for edit in edits.set_argument(step.ref, "padding", '"same"')]
        because = say("{layer} has no padding, so it trims the border.", layer=trimming[0].label) if trimming else ""
        origin = trimming[0].ref if trimming else None
        yield from offer(LIKELY - 0.03, "Pad the convolutions", changes, origin, because, NEW_ARCHITECTURE)


def set_in_some_passes(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    recurrent = [
        step
        for side, _ in mismatch.pairings
        for step in side.steps
        if step.last_identifier in ("LSTM", "GRU", "SimpleRNN")
    ]
    for call in dict.fromkeys(step.ref for step in recurrent):
        later = [other for other in call.scope.calls("LSTM", "GRU", "SimpleRNN") if other.span > call.span]
        because = say("Each pass of the loop makes {layer} with the same return_sequences.", layer=call.last_identifier)
        title = "Return the whole sequence from all but the last"
        yield from offer(
            POSSIBLE if later else LIKELY + 0.1,
            title,
            sequences_but_for_the_last(call),
            call,
            because,
            None,
            "return-sequences-missing",
        )


def use_the_fitted_encoder(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """Columns that are learned anew from each split differ from split to split."""
    for step in (step for side, _ in mismatch.pairings for step in side.steps):
        fitted = step.ref.receiver if step.ref.last_identifier == "fit_transform" else None
        calls = (
            [call for s in case.history.statements_naming(fitted.text) for call in ref_of(case.history, s).calls()]
            if fitted
            else []
        )
        if fitted and any(
            call.last_identifier.startswith("fit") and call.receiver and call != step.ref for call in calls
        ):
            because = say("{call} learns its columns anew from this data.", call=step.ref)
            yield from offer(
                LIKELY + 0.15,
                "Use the columns that were learned before",
                edits.rename(step.ref, "transform"),
                step.ref,
                because,
            )
        first = [
            c
            for c in case.relevant_nodes(ast.Call)
            if c.last_identifier == step.ref.last_identifier == "get_dummies" and c != step.ref
        ]
        for name in [target for call in first for target in call.statement.children("targets") if target.name][:1]:
            changes = edits.wrap(step.ref, "", f".reindex(columns={name.text}.columns, fill_value=0)")
            because = "get_dummies makes a column only for each value that this table has."
            yield from offer(LIKELY + 0.1, say("Give it the columns of {name}", name=name), changes, step.ref, because)
