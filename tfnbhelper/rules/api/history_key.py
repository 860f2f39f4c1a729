"""The training history has no entry under that name.

The keys follow the names that `compile` was given: `metrics=["accuracy"]` gives `accuracy`, where old Keras
wrote `acc`. Keys that start with `val_` exist only if `fit` had validation data.

Advice: Use a key of history.history.keys(). Those with val_ need validation data in fit.

Before:
    history.history["acc"]

After:
    history.history["accuracy"]
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from tfnbhelper._walks import only_one
from tfnbhelper.library.calls import first_argument, is_call
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.rules.old_code import old_code_finding
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_SYNONYMS = (
    "acc|(binary_|categorical_|sparse_categorical_)?accuracy",
    "mae|mean_absolute_error",
    "mse|mean_squared_error",
    "mape|mean_absolute_percentage_error",
    "rmse|root_mean_squared_error",
    "lr|learning_rate",
)


class _Miss(NamedTuple):
    """`record[key]` or `record.get(key)`, where the history has only `keys`."""

    lookup: Ref
    written: Ref
    key: str
    keys: list[str]


def find(case: Case) -> Finding | None:
    if case.run and case.match_message("'NoneType'"):  # which logs.get gives for a key that is not there
        for miss in _misses(case, case.calls_behind(".get")):
            if found := _under_another_name(case, miss):
                return found
    if case.error == "KeyError":
        for miss in _misses(case, case.candidates(ast.Subscript)):
            if miss.key == case.message.strip("'"):
                return _under_another_name(case, miss) or _absent(miss)
    return None if case.match_message("received monitor=") else old_code_finding(case, "history-key")


def _misses(case: Case, refs: list[Ref]) -> Iterator[_Miss]:
    for ref in refs:
        index = first_argument(ref) if is_call(ref, ".get") else ref.child("slice")
        if index and (key := case.facts(index).text):
            keys = _keys(case, resolve(ref.value or ref.owner))
            if keys and key not in keys:
                yield _Miss(ref, resolve(index), key, keys)


def _keys(case: Case, record: Ref) -> list[str]:
    """Those of a training history, or of the logs that a callback gets. Empty for anything else."""
    keys = case.facts(record).keys
    return keys if case.facts(record.receiver).is_a("History") or (case.run and "loss" in keys) else []


def _meant(key: str, keys: list[str]) -> str | None:
    name = key.removeprefix("val_")
    names = next((group for group in _SYNONYMS if re.fullmatch(group, name, re.I)), re.escape(name))
    found = [other for other in keys if re.fullmatch(rf"{key.removesuffix(name)}({names})(_\d+)?", other, re.I)]
    return only_one(found)


def _under_another_name(case: Case, failing: _Miss) -> Finding | None:
    if not (meant := _meant(failing.key, failing.keys)):
        return None
    nearby = [ref for ref in case.relevant_nodes(ast.Subscript, ast.Call) if ref.unit is failing.lookup.unit]
    changes = []
    for miss in {miss.written: miss for miss in (failing, *_misses(case, nearby))}.values():
        if miss.written.literal and (new := _meant(miss.key, miss.keys)):
            changes += edits.set_string(miss.written, new)
    summary = say("The history calls this metric {meant!r}, not {key!r}.", meant=meant, key=failing.key)
    return Finding(summary, failing.lookup, fixes=[cure(say("Use the history's own keys"), changes)])


def _absent(miss: _Miss) -> Finding:
    if miss.key.startswith("val_") and "val_loss" not in miss.keys:
        summary = say("The history has no {key!r}, because fit had no validation data.", key=miss.key)
        return Finding(summary, next(reversed(calls_behind(miss.lookup, "fit")), miss.lookup))
    return Finding(say("The history has no {key!r}, only {keys}.", key=miss.key, keys=miss.keys), miss.lookup)
