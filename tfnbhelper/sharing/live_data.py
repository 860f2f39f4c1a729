"""The texts and sizes in the kernel's variables, so that they are known when a message quotes them."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Mapping
from typing import Any

from tfnbhelper.evidence.introspection import FRAMEWORK, fields, mapping, package, read, sequence
from tfnbhelper.evidence.statistics import as_array
from tfnbhelper.evidence.values import Value
from tfnbhelper.sharing.credentials import is_credential_name

_MOST_OBJECTS = 100_000
_MOST_MEMBERS = 50_000
_PLAIN = (str, bytes, int, float, bool)
_OF_THE_SHELL = ("In", "Out", "exit", "quit", "get_ipython")


class LiveData:
    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self.texts: set[str] = set()
        self.columns: set[str] = set()
        self.credentials: set[str] = set()
        self.shapes: set[tuple[int | None, ...]] = set()
        variables = {name: obj for name, obj in namespace.items() if name[:1] != "_" and name not in _OF_THE_SHELL}
        self._note_credentials(os.environ)
        pending: deque[Any] = deque([variables])
        seen: dict[int, Any] = {}  # holding each object keeps its id its own
        while pending and len(seen) < _MOST_OBJECTS:
            if id(obj := pending.popleft()) in seen:
                continue
            seen[id(obj)] = obj
            for member in self._members(Value.of(obj), with_keys=obj is not variables)[:_MOST_MEMBERS]:
                if type(member) is str:
                    self.texts.add(member)
                elif type(member) is bytes:
                    self.texts.add(member[:1000].decode(errors="replace"))
                elif type(member) not in _PLAIN and len(pending) < _MOST_OBJECTS:
                    pending.append(member)

    def _note_credentials(self, entries: Mapping[Any, Any]) -> None:
        for name, value in entries.items():
            if type(name) is type(value) is str and name not in ("PWD", "USERNAME") and is_credential_name(name):
                self.credentials.add(value)

    def _members(self, value: Value, with_keys: bool) -> list[Any]:
        obj = value.live
        if value.kind == "text":
            return [value.text]
        if value.is_tensor:
            return self._of_tensor(value)
        if value.is_a("Index", "ExtensionArray"):
            return list(obj[:_MOST_MEMBERS])
        if value.kind == "dataset":
            return [read(obj, "class_names"), read(obj, "file_paths")]
        if value.kind in ("list", "tuple", "dict"):
            self.shapes.add((value.length,))
            entries = mapping(obj)
            self._note_credentials(entries)
            return sequence(obj) or [*(entries if with_keys else ()), *entries.values()]
        if type(obj) in (set, frozenset):
            self.shapes.add((len(obj),))
            return list(obj)
        if value.kind != "other":
            return []
        own = fields(obj)
        if package(type(obj)) in FRAMEWORK:  # all else that they hold is settings
            return [own.get(name) for name in ("word_index", "class_indices", "filenames")]
        self._note_credentials(own)
        return list(own.values())

    def _of_tensor(self, value: Value) -> list[Any]:
        self.shapes.add(value.shape or ())
        if value.is_a("DataFrame"):
            self.columns.update(value.columns)
            texts = [at for at, dtype in enumerate(value.live.dtypes) if dtype.kind == "O"]
            return [
                *value.column_names,
                *(value.live.iloc[:_MOST_MEMBERS, at] for at in texts),
                value.live.index,
            ]
        found = [value.live.name, value.live.index] if value.kind == "table" else []
        if not (value.dtype or "").startswith(("int", "uint", "float", "bool")):
            array = as_array(value.live)
            found += [] if array is None else array.flat[:_MOST_MEMBERS].tolist()
        return found
