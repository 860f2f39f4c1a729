"""The view of a real call of a model, as the worker saw it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from tfnbhelper.evidence.models import Layer
from tfnbhelper.evidence.values import Value
from tfnbhelper.inspector.flows import place_text, scaled, weight_of
from tfnbhelper.model.diagnosis import Shape, shape_text
from tfnbhelper.model.views import Flow, Row, Step, Table, View

BATCH = 32  # as `predict` takes them
Follow = Callable[[dict[str, Value]], Flow]
_COLUMNS = ("layer", "type", "input", "output", "parameters", "fed by", "made at")
_MOST_ROWS = 500
_LONGEST_CODE = 44


class CannotFollow(Exception):
    """Says why, as the end of a sentence."""


def hides_its_flow(layer: Layer) -> bool:
    """Only a call shows what goes on in a class of the user's."""
    return layer.built and any(member.custom and (member.children or member == layer) for member in layer.family)


def _shapes(shapes: Sequence[Shape | None]) -> str:
    return ", ".join(map(shape_text, shapes))


def _named(model: Layer, flow: Flow) -> list[Step]:
    """The worker's copy numbers its layers anew, so the names are taken from the kernel's model."""
    family = model.family
    if model.built and tuple(layer.outline for layer in family) != flow.family:
        raise CannotFollow("running its code again gives another model than the one in the kernel")
    alike = [layer.cls for layer in family] == [cls for cls, _ in flow.family]
    steps = []
    for step in flow.steps:
        if alike and step.member is not None:
            step = replace(step, name=family[step.member].name, kind=family[step.member].description)
        is_cut = not step.kind and len(step.name) > _LONGEST_CODE
        steps.append(replace(step, name=step.name[:_LONGEST_CODE] + "…") if is_cut else step)
    return steps


def _follows_on(steps: Sequence[Step], index: int) -> bool:
    """Whether a step takes just what the one above it gave, or what its own layer was given."""
    step = steps[index]
    above = next((i for i in reversed(range(index)) if steps[i].depth <= step.depth), None)
    return above is None or step.fed_by in ((), (above,)) or steps[above].depth < step.depth


def followed_view(objects: dict[str, Value], follow: Follow) -> View:
    (name, value), *given = objects.items()
    flow = follow(objects)
    if not flow.steps or (flow.stopped_by and not given):
        raise CannotFollow(f"a call of it fails ({flow.stopped_by.rstrip('.')})")
    steps = _named(Layer(value.live), flow)
    names = [step.name for step in steps]
    times = Counter(step.member for step in steps if step.member is not None)
    stopped = max((index for index, step in enumerate(steps) if step.gives is None), default=None)
    rows = []
    for index, step in enumerate(steps):
        sources = "" if _follows_on(steps, index) else ", ".join(names[source] for source in step.fed_by)
        count = f"{step.parameters:,}" if step.parameters else ""
        cells = (names[index], step.kind, _shapes(step.takes), _shapes(step.gives or ()), count, sources)
        badge = "stops here" if index == stopped else "shared" * (times[step.member or -1] > 1)
        rows.append(Row((*cells, place_text(step.made_at)), step.depth, badge, weight_of(step.gives or ())))
    facts = [("input", _shapes(steps[0].takes))]
    facts += [] if flow.stopped_by else [("output", _shapes(steps[0].gives or ()))]
    facts += [("parameters", f"{steps[0].parameters:,}")] if steps[0].parameters and not flow.stopped_by else []
    notes = [f"{given[0][0]} does not fit {names[stopped]}: {flow.stopped_by}"] if stopped is not None else []
    if given and given[0][1].kind != "dataset" and any((leaf.length or 0) > BATCH for leaf in given[0][1].leaves):
        facts.append(("rows", f"the first {BATCH}, as predict takes them"))
    if len(rows) > _MOST_ROWS:
        notes.append(f"These are the first {_MOST_ROWS} of {len(rows):,} steps; the filter finds the others.")
    drawn = scaled(rows)
    table = Table(_COLUMNS, drawn[:_MOST_ROWS], flow=True, unlisted=drawn[_MOST_ROWS:])
    return View(", ".join(objects), facts=tuple(facts), table=table, note=" ".join(notes))
