"""What the trial sees a corrected cell replace, beyond what the kernel worked out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tfnbhelper.cells.costs import listed
from tfnbhelper.cells.planning import Plan
from tfnbhelper.evidence.holdings import Held, holdings
from tfnbhelper.evidence.models import Layer, describe
from tfnbhelper.evidence.reading import loaded
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import kind_of
from tfnbhelper.trial.worker.carried_layers import computing_otherwise

_VERBS = {"overwrite": "Changes", "move": "Moves", "delete": "Deletes"}


def _copies(variables: list[Any]) -> list[Any]:
    return [values.copy() for values in map(as_array, variables) if values is not None]


def _same(old: Any, new: Any) -> bool:
    np = loaded("numpy")
    numeric = old.dtype.kind == new.dtype.kind == "f"
    return old.shape == new.shape and bool(np.allclose(old, new, 1e-4, 1e-6, True) if numeric else (old == new).all())


class Losses:
    """Notes the work in the trial's namespace before the cell runs. The kernel said which objects hold any."""

    def __init__(self, namespace: Mapping[str, Any], plan: Plan, consequence: str | None, cut: set[str]) -> None:
        self._namespace, self._plan, self._said = namespace, plan, consequence or ""
        selection = plan.selection
        names = selection.state.names
        self._worked = {h.path: name for name in namespace for h in names.holdings(name) if h.has_work}
        self._weights = {path: (held, _copies(held.weights)) for path, held in self._held().items()}
        edited = {name for s in selection.dirty for name in s.effects.writes}
        restored = [name for name in sorted(selection.remade - edited - cut) if kind_of(namespace.get(name)) == "array"]
        self._data = {name: namespace[name] for name in restored}
        self._sentences: list[str] = []

    def _held(self) -> dict[str, Held]:
        found = (held for name in {*self._worked.values()} for held in holdings(name, self._namespace.get(name)))
        return {held.path: held for held in found if held.path in self._worked}

    def _is_named(self, label: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(label)}(?!\w)", self._said))

    def _weights_lost(self) -> Iterator[str]:
        now = self._held()
        carried = {fate.holding.path for fate in self._plan.fates if fate.how == "carried"}
        for path, (old, values) in self._weights.items():
            new = _copies(now[path].weights) if path in now else []
            pairs = list(zip(old.weights, values, new, strict=False))
            reshaped = {id(weight) for weight, a, b in pairs if a.shape != b.shape}
            layers = [layer for layer in Layer(old.live).layers if reshaped & set(map(id, layer.variables))]
            if path in carried and layers:
                yield f"In {old.label}, the weights of {listed(map(describe, layers))} change their shape."
            if path in carried and path in now and (others := list(computing_otherwise(old.live, now[path].live))):
                yield f"In {old.label}, {listed(map(describe, others))} no longer gives the outputs that it gave."
            kept = len(new) == len(values) and all(_same(a, b) for _, a, b in pairs)
            if not kept and not self._is_named(old.label) and not self._is_named(self._worked[path]):
                yield f"Changes the trained weights of {old.label}."

    def reached_failing_line(self) -> None:
        """What changes from here on is the cell's own purpose."""
        self._sentences += self._weights_lost()
        now = {name: as_array(self._namespace.get(name)) for name in self._data}
        changed = [name for name, old in self._data.items() if now[name] is None or not _same(old, now[name])]
        if unnamed := [name for name in changed if not self._is_named(name)]:
            self._sentences.append(f"Gives {listed(unnamed)} other values.")

    def _is_said_of(self, verb: str, label: str) -> bool:
        """A file that is named as overwritten is not yet named as deleted."""
        if verb == "Changes":
            return self._is_named(label)
        lists = re.findall(rf"{verb} (.*?)\.(?: |$)", self._said)
        return any(label in re.split(", | and ", objects) for objects in lists)

    def sentences(self, file_effects: Mapping[str, list[str]]) -> str:
        sentences = list(self._sentences)
        for effect, labels in file_effects.items():
            verb = _VERBS[effect]
            if unnamed := [label for label in labels if not self._is_said_of(verb, label)]:
                sentences.append(f"{verb} {listed(unnamed)}.")
        return " ".join(sentences)
