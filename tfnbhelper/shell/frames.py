"""Feeds the panel from a failure's frames."""

from __future__ import annotations

import ast
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from typing import Any

from tfnbhelper.display.panel import Facts, FrameView, Panel
from tfnbhelper.evidence.values import TENSOR_KINDS, Value, kind_of
from tfnbhelper.inspector.object_views import views_of
from tfnbhelper.inspector.tensors import value_facts
from tfnbhelper.model.diagnosis import TensorInfo
from tfnbhelper.model.views import CannotInspect, View
from tfnbhelper.provenance.case import Case

_MOST_FRAMES = 20
_MOST_TENSORS = 60
_CONTEXT = 3
_CHANGED = "changed since the error"


def _recognising(obj: object) -> Callable[[object], bool]:
    """Tells an object from any later one of the same name, without keeping it alive."""
    reference = weakref.ref(obj) if type(obj).__weakrefoffset__ else None
    identity = id(obj)
    return lambda other: id(other) == identity and (not reference or reference() is other)


def _links(case: Case, scopes: list[Mapping[str, Any]], views: list[FrameView]) -> dict[str, Callable[[], View]]:
    """The inspector's views of the models, datasets and tensors that the failing lines name."""
    cells, namespace = list(case.history.cells), case.namespace

    def view(name: str, scope: Mapping[str, Any], is_same: Callable[[object], bool]) -> View:
        if not is_same(scope.get(name)):
            return View(name, note=f"{name} has {_CHANGED}.")
        try:
            return views_of({name: scope.get(name)}, cells, namespace)[0]
        except CannotInspect as error:
            return View(name, note=str(error))

    links: dict[str, Callable[[], View]] = {}
    for site, scope in zip(case.sites[-len(views) :], scopes, strict=True):
        for name in (ref.text for ref in site.statement.walk(ast.Name)):
            home = scope if name in scope else namespace
            if kind_of(home.get(name)) in ("model", "dataset", *TENSOR_KINDS):
                links[name] = partial(view, name, home, _recognising(home[name]))
    return links


def panel_for(case: Case) -> Panel | None:
    views, scopes, identities = [], [], []
    for frame, site in list(zip(case.frames, case.sites, strict=True))[-_MOST_FRAMES:]:
        scope = frame.locals
        mentioned = [ref.name or "" for ref in site.statement.walk(ast.Name)]
        newest = (name for name in reversed(list(scope)) if not name.startswith("_"))
        names = dict.fromkeys([*mentioned, *islice(newest, 4 * _MOST_TENSORS)])
        alive = [n for n in names if n in scope and not n.startswith("_") and kind_of(scope[n]) in TENSOR_KINDS]
        values = {name: Value.of(scope[name]) for name in alive[:_MOST_TENSORS]}
        tensors = tuple(TensorInfo(name, value.shape, value.dtype) for name, value in values.items())
        line, text = site.location.line, site.unit.lines
        rows = range(max(line - _CONTEXT, 1), min(line + _CONTEXT, len(text)) + 1)
        function = "top level" if frame.function == "<module>" else frame.function
        views.append(FrameView(function, site.location, tuple((row, text[row - 1]) for row in rows), tensors))
        identities.append({name: _recognising(value.live) for name, value in values.items()})
        scopes.append(scope)  # the frame's own scope, so that `del x` still frees x

    def inspect(index: int, name: str) -> Facts:
        value = Value.of(scopes[index].get(name))
        shown = next(t for t in views[index].tensors if t.name == name)
        if not identities[index][name](value.live) or value.shape != shown.shape:
            return [("values", _CHANGED)]
        can_change = value.kind in ("array", "table", "variable")
        return value_facts(value) + [("read", "now, with any change made in place since the error")] * can_change

    links = _links(case, scopes, views) if views else {}
    return Panel(views, inspect, links) if links or any(view.tensors for view in views) else None
