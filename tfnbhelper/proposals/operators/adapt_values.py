"""Changes what the data holds: leaves out channels or columns, or resizes and recolours images."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from tfnbhelper._walks import first_of, last_of, unique
from tfnbhelper.evidence.channels import informative_channels
from tfnbhelper.library.calls import argument
from tfnbhelper.model.message import Message, capitalized, joined, say, sentences
from tfnbhelper.model.moves import Action
from tfnbhelper.model.shapes import fits
from tfnbhelper.proposals.data_edits import Change, change_data
from tfnbhelper.proposals.proposal import COMPELLING, PLAUSIBLE, Proposal
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import Data, calls_in_history, loader_part
from tfnbhelper.provenance.requirements.contents import has_surplus, has_unread_channels, readable_values
from tfnbhelper.provenance.requirements.requirement import Requirement, Side
from tfnbhelper.provenance.trails import Size
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_READERS = ("convert", "imread", "load_img", "cvtColor", "decode_png", "decode_jpeg", "decode_image", "decode_bmp")
_COLOURS = {
    (1, 3): ("{tf}.repeat({}, 3, axis=-1)", say("repeat the grey channel"), None),
    (3, 1): ("{tf}.image.rgb_to_grayscale({})", say("convert it to grey"), say("The colours are lost.")),
    (4, 3): ("{}[..., :3]", say("drop the alpha channel"), say("Transparency is ignored.")),
}


def propose(case: Case, need: Requirement) -> Iterator[Proposal]:
    data = need.has.data
    if need.about != "shape" or not data or not data.ref:
        return
    if has_surplus(need):
        yield from _without_the_target(case, need, data.ref)
        yield from _without_surplus(case, need, data)
    if need.consumer == "model":
        yield from _adapted_images(case, need, data)


def _without_the_target(case: Case, need: Requirement, inputs: Ref) -> Iterator[Proposal]:
    """A model that is given its target learns to copy it."""
    if need.consumer != "model" or need.has.width != (need.wants.width or 0) + 1:
        return
    behind = [ref for fit in calls_in_history(case, "fit") for ref in lineage(argument(fit, "y"))]
    targets = [resolve(key).literal for ref in behind if (key := ref.child("slice"))]
    for table in (ref for ref in lineage(inputs) if ref.name and not ref.is_store):  # the oldest serves every split
        columns = case.facts(table).column_names
        is_whole = not isinstance(table.parent.node, ast.Subscript) and table.parent.word != "drop"
        for target in (name for name in targets if isinstance(name, str) and name in columns):
            changes = edits.wrap(table, "", f".drop(columns={target!r})")
            title = say("Drop the column {target!r}", target=target)
            because = say("The target {target!r} is still among its columns.", target=target)
            if is_whole and len(columns) == need.has.width:
                yield Proposal(COMPELLING, Action.DISCARD, title, changes, table, because, fits=True)
                return


def _keeping(places: Sequence[int], of: int) -> Change:
    if list(places) == list(range(places[0], places[-1] + 1)):
        return Change(f"{{}}[..., {places[0] or ''}:{places[-1] + 1 if places[-1] + 1 < of else ''}]")
    dropped = [place for place in range(of) if place not in places]
    return Change(f"{{np}}.delete({{}}, {dropped}, axis=-1)", f"{{tf}}.gather({{}}, {list(places)}, axis=-1)")


def _without_surplus(case: Case, need: Requirement, data: Data) -> Iterator[Proposal]:
    has = need.has.width or 0
    wants = need.wants.width or 0
    origin = last_of(calls_behind(loader_part(data) or data.origin, *_READERS)) or data.origin
    value = readable_values(case, data)
    if value and value.statistics and value.statistics.one_hot:
        if value.statistics.columns_used == (1, wants) and has == wants + 1:
            changes = change_data(case, data, _keeping(range(1, has), has))
            title = say("Drop the empty column")
            because = say("The class ids start at 1, so the first column is empty.")
            cost = say("Predicted classes are then counted from 0 instead of {low}.", low=1)
            yield Proposal(COMPELLING, Action.SELECT, title, changes, data.origin, because, cost, fits=True)
    elif informative := informative_channels(value):
        if len(informative) == wants or (len(informative) < wants and need.has.rank == 4):
            places = sorted(unique([*informative, *range(has)])[:wants])
            changes = change_data(case, data, _keeping(places, has), keep=True)
            noun = say("channels") if need.has.rank == 4 else say("columns")
            title = say("Drop the {noun} that hold nothing new", noun=noun)
            because = say("The other {noun} of {data} are constant or copies.", noun=noun, data=data)
            yield Proposal(COMPELLING, Action.SELECT, title, changes, origin, because, fits=True)
    elif has_unread_channels(case, need):
        changes = change_data(case, data, _keeping(range(wants), has), keep=True)
        title = say("Keep only the first channel") if wants == 1 else say("Keep only the first three channels")
        cost = say("Whatever the other channels hold is lost.")
        likelihood = COMPELLING if data.role == "y" else PLAUSIBLE
        yield Proposal(likelihood, Action.DISCARD, title, changes, origin, None, cost, fits=True)


def _adapted_images(case: Case, need: Requirement, data: Data) -> Iterator[Proposal]:
    """All that one picture, or a batch of them, lacks to be the images that are wanted."""
    has, wants = need.has.sizes, need.wants.sizes
    is_one = len(has) == 2 or (len(has) == 3 and has[-1] in (1, 3, 4))
    index = {2: "[None, ..., None]", 3: "[None]" if is_one else "[..., None]", 4: ""}.get(len(has))
    if len(wants) != 4 or index is None or need.flaw or need.has.model:
        return
    height, width, channels = (*(has if is_one else has[1:]), 1)[:3]
    code = "{}" + index
    steps = [say("make it a batch of one")] if is_one else []
    costs: list[Message | None] = []
    if not fits((height, width), wants[1:3]):
        code = f"{{tf}}.image.resize({code}, {wants[1:3]})"
        steps.append(say("resize it"))
        costs.append(say("The images are resampled, and stretched if their proportions differ."))
    if not fits((channels,), wants[3:]):
        if not (colours := _COLOURS.get((channels or 0, wants[3] or 0))):
            return
        code = colours[0].replace("{}", code)
        steps.append(colours[1])
        costs.append(colours[2])
    if costs and min(height or 0, width or 0) >= 4:
        changes = change_data(case, data, Change(code), keep=True)
        title = capitalized(joined(", ", steps))
        maker = _made_unlike(need.has, need.wants)
        yield Proposal(
            PLAUSIBLE,
            Action.TRANSFORM,
            title,
            changes,
            maker or data.origin,
            None,
            sentences(*costs) or None,
            len(has) == 4,
            went_bad_there=bool(maker) and need.has_worked,
        )


def _made_unlike(side: Side, other: Side) -> Ref | None:
    """The step that gave a value the size which the other side lacks."""
    maker = side.maker_of(first_of(size for size in side.sizes[1:] if size not in other.sizes[1:]))
    step = maker.step if isinstance(maker, Size) else maker
    return step.ref if step else None
