"""Feeds the panel from a failure's frames."""

from __future__ import annotations

import ast
from itertools import islice

from tfnbhelper.diagnosis import TensorInfo
from tfnbhelper.display.panel import Facts, FrameView, Panel
from tfnbhelper.evidence.values import TENSOR_KINDS, Value, kind_of
from tfnbhelper.rules.case import Case

_MOST_FRAMES = 20
_MOST_TENSORS = 60
_CONTEXT = 3


def value_facts(value: Value) -> Facts:
    numbers = value.statistics
    if not numbers:
        return [("values", "none: it is symbolic" if value.kind == "symbolic" else "not numbers")]
    if numbers.texts:
        return [("values", ", ".join(text[:30] for text in numbers.texts[:8])), ("distinct", str(numbers.distinct))]
    facts = [] if numbers.low is None else [("range", f"{numbers.low:.6g} to {numbers.high:.6g}")]
    facts += [] if numbers.mean is None else [("mean", f"{numbers.mean:.6g}")]
    facts += [("NaN", f"{numbers.nans:,}"), ("infinite", f"{numbers.infinities:,}")]
    return facts + ([("sample", f"from {numbers.sampled:,} evenly spread values")] if numbers.sampled else [])


def panel_for(case: Case) -> Panel | None:
    views, scopes = [], []
    for frame, site in list(zip(case.frames, case.sites, strict=True))[-_MOST_FRAMES:]:
        scope = frame.locals
        mentioned = [ref.name or "" for ref in site.statement.walk(ast.Name)]
        names = dict.fromkeys([*mentioned, *islice(reversed(list(scope)), 4 * _MOST_TENSORS)])
        alive = [n for n in names if n in scope and not n.startswith("_") and kind_of(scope[n]) in TENSOR_KINDS]
        values = {name: Value.of(scope[name]) for name in alive[:_MOST_TENSORS]}
        tensors = tuple(TensorInfo(name, value.shape, value.dtype) for name, value in values.items())
        line, text = site.location.line, site.unit.lines
        rows = range(max(line - _CONTEXT, 1), min(line + _CONTEXT, len(text)) + 1)
        function = "top level" if frame.function == "<module>" else frame.function
        views.append(FrameView(function, site.location, tuple((row, text[row - 1]) for row in rows), tensors))
        scopes.append(scope)  # the frame's own scope, so that `del x` still frees x

    def inspect(index: int, name: str) -> Facts:
        value = Value.of(scopes[index].get(name))
        shown = next(t for t in views[index].tensors if t.name == name)
        return value_facts(value) if value.shape == shown.shape else [("values", "changed since the error")]

    return Panel(views, inspect) if any(view.tensors for view in views) else None
