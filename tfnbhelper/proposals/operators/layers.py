"""Inserts, removes or exchanges a layer."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Edit, Shape
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import count
from tfnbhelper.proposals.candidate import LIKELY, NEW_ARCHITECTURE, PLAUSIBLE, POSSIBLE, Candidate, offer
from tfnbhelper.proposals.layer_edits import append_layer, insert_layer, layer_named, remove_layer
from tfnbhelper.proposals.mismatch import Mismatch, Side
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.trails import Step
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref

_WITHOUT_WEIGHTS = re.compile(r"Flatten|Global\w+|\w*Pool\dD|UpSampling\dD|Reshape|RepeatVector|Permute|ZeroPadding\dD")
_ON_LAST_AXIS = re.compile(r"Dense|\w*Dropout\w*|Activation|Softmax|BatchNormalization|\w*ReLU")


def layer_steps(side: Side) -> list[Step]:
    return [step for step in side.steps if step.is_layer and not (step.layer and step.layer.is_a("Sequential"))]


def effect_of(step: Step) -> str:
    if not step.takes or not step.gives:
        return ""
    return say(
        "{layer} turns {takes} into {gives}.",
        layer=step.label,
        takes=(None, *step.takes[1:]),
        gives=(None, *step.gives[1:]),
    )


def drop_layer(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    for side, other in mismatch.pairings:
        for depth, step in enumerate(
            step for step in layer_steps(side) if _WITHOUT_WEIGHTS.fullmatch(step.last_identifier)
        ):
            changes_rank = len(side.shape or ()) < len(other.shape or ()) and re.match(
                "Flatten|Global", step.last_identifier
            )
            prior = (LIKELY - 0.02 if changes_rank else POSSIBLE + 0.03) - 0.01 * depth
            title = say("Leave {layer} out", layer=step.ref.last_identifier)
            yield from offer(prior, title, remove_layer(step.ref), step.ref, effect_of(step), NEW_ARCHITECTURE)


def _bridges(has: Shape, wants: Shape, pretrained: bool) -> Iterator[tuple[float, str, str]]:
    """The layers that may lead from one shape to another, each with its prior and its title."""
    if len(has) > 2 >= len(wants) > 0:
        averaging = (f"GlobalAveragePooling{len(has) - 2}D()", "Average over the positions first")
        flattening = ("Flatten()", "Flatten the features first")
        yield LIKELY - 0.05, *(averaging if pretrained or None in has[1:] else flattening)
        yield LIKELY - 0.1, *(flattening if pretrained or None in has[1:] else averaging)
    if len(has) == 2 and len(wants) == 3 and wants[1]:
        yield PLAUSIBLE, f"RepeatVector({wants[1]})", "Repeat it for each step"
    if len(wants) > 1 and count(wants[1:]) and count(has[1:]) == count(wants[1:]):
        moved = sorted(has[1:], key=str) == sorted(wants[1:], key=str) and len(has) == 3
        yield LIKELY - 0.08, "Permute((2, 1))" if moved else f"Reshape({wants[1:]})", "Give it that shape"
    if len(wants) == len(has) + 1 and None not in has[1:]:
        yield PLAUSIBLE, f"Reshape({(*has[1:], 1) if len(has) > 2 else (1, has[1])})", "Add an axis of size 1"
    if len(has) > len(wants) == 3 and (width := count(has[2:])):
        yield PLAUSIBLE, f"Reshape({(has[1] or -1, width)})", "Read the rows as steps"


def spelled_like(case: Case, beside: Ref, code: str) -> str:
    word, bracket, rest = code.partition("(")
    return layer_named(case, beside, word) + bracket + rest


def _outermost(made: Ref) -> Ref:
    return made.parent if made.parent.last_identifier in ("Bidirectional", "TimeDistributed") else made


def add_layer(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    for side, other in mismatch.pairings:
        layers, has, wants = layer_steps(side), side.shape, other.shape
        if has is None or wants is None or not (layers or mismatch.consumer == "layer"):
            continue
        pretrained = any(step.layer and step.layer.is_model and step.last_identifier != "Model" for step in layers)
        head = next(
            (i for i, step in enumerate(layers) if not _ON_LAST_AXIS.fullmatch(step.last_identifier)), len(layers)
        )
        dense = [step for step in layers[:head] if step.last_identifier == "Dense"]
        for prior, code, title in _bridges(has, wants, pretrained):
            if mismatch.consumer == "layer" and side is mismatch.has and mismatch.site:
                place = _outermost(mismatch.site)
                yield from offer(
                    prior,
                    title,
                    insert_layer(case, place, spelled_like(case, place, code)),
                    place,
                    "",
                    NEW_ARCHITECTURE,
                )
            elif dense and not code.startswith(("Reshape", "Permute")):
                place = _outermost(dense[-1].ref)
                because = say("{layer} acts on the last axis only.", layer=dense[-1].label)
                yield from offer(
                    prior,
                    title,
                    insert_layer(case, place, spelled_like(case, place, code)),
                    place,
                    because,
                    NEW_ARCHITECTURE,
                )
            elif layers and mismatch.consumer != "merge":
                place = _outermost(layers[0].ref)
                yield from offer(
                    prior - 0.05,
                    title,
                    append_layer(place, spelled_like(case, place, code)),
                    place,
                    "",
                    NEW_ARCHITECTURE,
                )
            elif layers and side.data and side.data.ref:
                changes = edits.wrap(side.data.ref, spelled_like(case, layers[0].ref, code) + "(", ")")
                yield from offer(prior, title, changes, mismatch.site, "", NEW_ARCHITECTURE)


def widen_and_fold(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """Targets with several axes for each sample need an output for every value, folded into their shape."""
    target, head = (mismatch.has.shape or ())[1:], next(iter(layer_steps(mismatch.wants)), None)
    units = head.ref.arg(0, "units") if head and head.last_identifier == "Dense" else None
    if (
        mismatch.consumer != "loss"
        or not head
        or not units
        or len(target) < 2
        or len(mismatch.wants.shape or ()) != 2
        or None in target
    ):
        return
    sizes = [units.text if size == case.integer(units) else str(size) for size in target]
    folding = spelled_like(case, head.ref, f"Reshape(({', '.join(sizes)}))")
    changes = edits.replace(units, " * ".join(sizes)) + append_layer(head.ref, folding)
    because = say("{layer} gives one row for each sample.", layer=head.label)
    yield from offer(
        PLAUSIBLE, "Give an output for every value of the target", changes, head.ref, because, NEW_ARCHITECTURE
    )


def exchange_layer(case: Case, mismatch: Mismatch) -> Iterator[Candidate]:
    """The 1D, 2D and 3D versions of a layer take 3, 4 and 5 axes. All of a kind change together."""
    made, rank = mismatch.site, len(mismatch.has.shape or ())
    if (
        mismatch.consumer != "layer"
        or not made
        or not (old := re.search(r"\dD", made.last_identifier))
        or not 3 <= rank <= 5
    ):
        return
    new, scope = f"{rank - 2}D", made.function or made.statement.parent
    changes: list[Edit] = []
    for call in (call for call in scope.calls() if old.group() in call.last_identifier and call.span >= made.span):
        sizes = [r for r in (*call.args, *call.keywords.values()) if r.items and r != call.arg(None, "input_shape")]
        changes += edits.replace(
            call.child("func") or call, layer_named(case, call, call.last_identifier.replace(old.group(), new))
        )
        changes += [edit for ref in sizes for edit in edits.replace(ref, ref.items[0].text)]
    if new != old.group():
        yield from offer(
            PLAUSIBLE + 0.05,
            say("Use {word}", word=made.last_identifier.replace(old.group(), new)),
            changes,
            made,
            "",
            NEW_ARCHITECTURE,
        )
