"""What the trial sees a corrected cell replace, beyond what the kernel worked out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from tfnbhelper.cells.cheapest_way import Plan
from tfnbhelper.evidence.holdings import Held, holdings
from tfnbhelper.evidence.models import Layer, describe
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import kind_of
from tfnbhelper.model.message import Message, say, sentences
from tfnbhelper.source.units import written_in
from tfnbhelper.trial.worker.arrays import agree
from tfnbhelper.trial.worker.libraries import np
from tfnbhelper.trial.worker.replay import Replay


class LostWork:
    """Notes the work in the trial's namespace before the cell runs. The kernel said which objects hold any."""

    def __init__(self, replay: Replay, plan: Plan, consequence: str) -> None:
        namespace = replay.namespace
        self._namespace, self._plan, self._consequence = namespace, plan, consequence
        self._worked = {h.path: name for name in namespace for h in replay.names.holdings(name) if h.has_work}
        self._weights = [(held, _copies(held.weights)) for held in self._held().values()]
        edited = written_in(plan.selection.dirty)
        restored = sorted(plan.selection.remade.difference(edited, replay.cut))
        self._data = {name: namespace[name] for name in restored if kind_of(namespace.get(name)) == "array"}
        self._sentences: list[Message] = []

    def _held(self) -> dict[str, Held]:
        found = (held for name in set(self._worked.values()) for held in holdings(name, self._namespace.get(name)))
        return {held.path: held for held in found if held.path in self._worked}

    def _is_new(self, name: str) -> bool:
        """Whether the fix's consequence lacks the name of a variable or a file."""
        return not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self._consequence)

    def reached_failing_line(self) -> None:
        """What changes from here on is the cell's own purpose."""
        now = self._held()
        carried = {fate.holding.path for fate in self._plan.fates if fate.how == "carried"}
        for old, values in self._weights:
            new = now.get(old.path)
            if new and old.path in carried:
                self._sentences += _lost_in_carrying(old, new)
            is_kept = new and agree(values, _copies(new.weights))
            if not is_kept and self._is_new(old.label) and self._is_new(self._worked[old.path]):
                self._sentences.append(say("Changes the trained weights of {model}.", model=old))
        changed = [name for name, old in self._data.items() if not agree([old], _arrays([self._namespace.get(name)]))]
        if names := list(filter(self._is_new, changed)):
            self._sentences.append(say("Gives {names} other values.", names=names))

    def sentences(self, file_effects: Mapping[str, list[str]]) -> Message:
        said = self._sentences
        if files := list(filter(self._is_new, file_effects.get("overwrite", ()))):
            said.append(say("Changes {files}.", files=files))
        if files := file_effects.get("move", []):
            said.append(say("Moves {files}.", files=files))
        # A file that is named as overwritten is not yet named as deleted.
        named = {file for cost in self._plan.costs for file in cost.deleted}
        if files := [file for file in file_effects.get("delete", ()) if file not in named]:
            said.append(say("Deletes {files}.", files=files))
        return sentences(*said)


def _arrays(objects: list[Any]) -> list[Any]:
    return [array for array in map(as_array, objects) if array is not None]


def _copies(variables: list[Any]) -> list[Any]:
    return [array.copy() for array in _arrays(variables)]


def _lost_in_carrying(old: Held, new: Held) -> Iterator[Message]:
    reshaped = {id(a) for a, b in zip(old.weights, new.weights, strict=False) if tuple(a.shape) != tuple(b.shape)}
    if layers := [
        describe(layer) for layer in Layer(old.live).layers if reshaped.intersection(map(id, layer.variables))
    ]:
        yield say("In {model}, the weights of {layers} change their shape.", model=old, layers=layers)
    pairs = zip(_with_derived_state(old), _with_derived_state(new), strict=False)
    if layers := [describe(after) for before, after in pairs if _computes_otherwise(before, after)]:
        yield say("In {model}, {layers} no longer gives the outputs that it gave.", model=old, layers=layers)


def _with_derived_state(model: Held) -> list[Layer]:
    """Keras's trained layers compute from their weights alone. An adapted layer, or one of the user's, may not."""
    built = [layer for layer in Layer(model.live).layers if layer.variables and layer.built_for]
    return [layer for layer in built if layer.custom or not layer.trainable_weights]


def _computes_otherwise(old: Layer, new: Layer) -> bool:
    """Whether a new layer has the class and the shapes of its old one, and yet gives other outputs."""
    if type(old.live) is type(new.live) and old.outline == new.outline and old.built_for == new.built_for:
        shape = [size or 2 for size in (None, *(old.built_for or ())[1:])]
        with suppress(Exception):  # made-up numbers may be no input for it
            inputs = np.random.default_rng(0).random(shape, dtype="float32")
            before, again, after = ([np.asarray(layer.live(inputs), "float64")] for layer in (old, old, new))
            return agree(before, again) and not agree(before, after)
    return False
