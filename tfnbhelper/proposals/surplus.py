"""Where data has more channels or columns than the model, the data itself may tell which side is wrong."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tfnbhelper.evidence.channels import informative_channels
from tfnbhelper.evidence.datasets import stages
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.changes import Change, change_data
from tfnbhelper.proposals.finding import Finding, choice, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, loader_part
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref

_READERS = ("convert", "imread", "load_img", "cvtColor", "decode_png", "decode_jpeg", "decode_image", "decode_bmp")


@dataclass(frozen=True)
class _Surplus:
    data: Data
    has: int
    wants: int
    is_image: bool


def _readable(case: Case, data: Data) -> Value | None:
    if data.role in case.evidence.batch:
        return case.evidence.batch[data.role]
    if data.whole and data.is_dataset:
        pipeline = stages(data.whole)
        held = [] if any(stage.function for stage in pipeline) else pipeline[0].tensors
        return held[data.role == "y"] if len(held) == 2 else None
    return data.value


def _keeping(places: tuple[int, ...], of: int) -> Change:
    if places == tuple(range(places[0], places[-1] + 1)):
        return Change(f"{{}}[..., {places[0] or ''}:{places[-1] + 1 if places[-1] + 1 < of else ''}]")
    dropped = [place for place in range(of) if place not in places]
    return Change(f"{{np}}.delete({{}}, {dropped}, axis=-1)", f"{{tf}}.gather({{}}, {list(places)}, axis=-1)")


def _reader(data: Data) -> Ref | None:
    readers = calls_behind(loader_part(data) or data.origin or data.ref, *_READERS)
    return readers[-1] if readers else None


def _redundant(case: Case, found: _Surplus, informative: tuple[int, ...], usual: Finding) -> Finding | None:
    if len(informative) > found.wants or (len(informative) < found.wants and not found.is_image):
        return None
    places = tuple(sorted([*informative, *(p for p in range(found.has) if p not in informative)][: found.wants]))
    noun = "channels" if found.is_image else "columns"
    summary = say(
        "{data} has {has} {noun} where the model has {wants}, and the others are constant or copies.",
        **vars(found) | {"data": found.data.label, "noun": noun},
    )
    changes = change_data(case, found.data, _keeping(places, found.has), keep=True)
    dropping = fix(say("Drop the {noun} that hold nothing new", noun=noun), changes)
    return Finding(summary, _reader(found.data) or found.data.origin, usual.tensors, [dropping])


def _as_choice(recipe: FixPlan | None, has: int) -> FixPlan | None:
    meaning = say("This is right only if all {has} channels mean something of their own.", has=has)
    return recipe and replace(recipe, choice=True, consequence=recipe.consequence or meaning)


def in_view_of_data(case: Case, data: Data, has: Shape, wants: Shape, usual: Finding) -> Finding:
    """`usual` is what the shapes alone suggest. It stands if the data has something of its own in every channel."""
    if len(has) < 2 or not fits(has[1:-1], wants[1:-1]) or not 0 < (wants[-1] or 0) < (has[-1] or 0):
        return usual
    value = _readable(case, data)
    if value and value.statistics and value.statistics.one_hot:
        return usual
    found = _Surplus(data, has[-1] or 0, wants[-1] or 0, len(has) == 4 and has[-1] in (3, 4) and wants[-1] in (1, 3))
    if informative := informative_channels(value):
        return _redundant(case, found, informative, usual) or usual
    if not found.is_image or (value and value.statistics):
        return usual
    first = choice(
        "Keep only the first channel" if found.wants == 1 else "Keep only the first three channels",
        change_data(case, data, _keeping(tuple(range(found.wants)), found.has), keep=True),
        "Whatever the other channels hold is lost.",
    )
    others = [_as_choice(recipe, found.has) for recipe in usual.fixes]
    fixes = [first, *others] if data.role == "y" else [*others, first]
    origin = _reader(data) if data.role == "y" else None
    return replace(usual, origin=origin or usual.origin, fixes=fixes, wanted_from_worker="batch")
