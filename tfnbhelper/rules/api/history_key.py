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

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.old_code import old_code_finding
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

_SYNONYMS = (
    {"acc", "accuracy", "binary_accuracy", "categorical_accuracy", "sparse_categorical_accuracy"},
    {"mae", "mean_absolute_error"},
    {"mse", "mean_squared_error"},
    {"mape", "mean_absolute_percentage_error"},
    {"rmse", "root_mean_squared_error"},
    {"lr", "learning_rate"},
)


def _meant(key: str, keys: list[str]) -> str | None:
    prefix, name = ("val_", key[4:]) if key.startswith("val_") else ("", key)
    names = next((group for group in _SYNONYMS if name.lower() in group), {name.lower()})
    found = [k for k in keys if k.startswith(prefix) and re.sub(r"_\d+$", "", k[len(prefix) :]).lower() in names]
    return found[0] if len(found) == 1 else None


def _keys(case: Case, record: Ref | None) -> list[str] | None:
    """The keys of a training history, or of the logs that a callback gets."""
    value = case.value(record)
    made = resolve(record) if record else None
    owner = case.value(made.receiver) if made and made.last_identifier == "history" else None
    if value and value.kind == "dict" and ((owner and owner.is_a("History")) or (case.run and "loss" in value.keys)):
        return value.keys
    if made and not value and any(r.last_identifier == "history" for r in lineage(made)) and calls_behind(made, "fit"):
        named = [
            r.literal for c in calls_behind(made, "compile") for m in [c.arg(None, "metrics")] if m for r in m.items
        ]
        names = ["loss", *(name for name in named if isinstance(name, str))]
        validated = any(k.startswith("validation") for c in calls_behind(made, "fit") for k in c.keywords)
        return names + [f"val_{name}" for name in names] * validated
    return None


def _not_the_dict(case: Case) -> Finding | None:
    lookups = dict.fromkeys([*case.candidates(ast.Subscript), *case.relevant_nodes(ast.Subscript)])
    records = [owner for r in lookups if (owner := r.child("value")) and resolve(owner).last_identifier == "fit"]
    if not records:
        return None
    summary = say("{record} is what fit returned; the curves are in {record}.history.", record=records[0])
    changes = [edit for ref in records for edit in edits.wrap(ref, "", ".history")]
    return Finding(summary, records[0], fixes=[fix("Look in its history", changes)])


def _renamed(key: str, meant: str, origin: Ref, changes: list[Edit]) -> Finding:
    summary = say("The history calls this metric {meant!r}, not {key!r}.", meant=meant, key=key)
    return Finding(summary, origin, fixes=[fix("Use the history's own keys", changes)])


def _absent_from_logs(case: Case) -> Finding | None:
    """`logs.get` gives None for a key that is not there."""
    for call in case.calls_behind("get"):
        literal = resolve(call.args[0]) if call.args else None
        keys = _keys(case, call.receiver)
        if literal and isinstance(key := literal.literal, str) and keys and key not in keys:
            if meant := _meant(key, keys):
                same = [c.args[0] for c in call.scope.calls("get") if c.args and c.args[0].literal == key]
                changes = [edit for ref in dict.fromkeys([literal, *same]) for edit in edits.set_string(ref, meant)]
                return _renamed(key, meant, literal, changes)
    return None


def _in_file_name(case: Case, key: str) -> Finding | None:
    logs = next((v for frame in reversed(case.evidence.frames) if (v := frame.value("logs")) and v.keys), None)
    paths = [ref for ref in case.relevant_nodes(ast.Constant) if re.search(rf"{{{key}[:}}]", str(ref.literal))]
    meant = _meant(key, logs.keys) if logs else None
    if not paths or not meant:
        return None
    changes = [e for ref in paths for e in edits.replace(ref, re.sub(rf"{{{key}\b", "{" + meant, ref.text))]
    return _renamed(key, meant, paths[0], changes)


def find(case: Case) -> Finding | None:
    if case.match_message("^'History' object is not subscriptable"):
        return _not_the_dict(case)
    if said := case.match_message(r"Failed to format this callback filepath.*Reason: \\?'(\w+)"):
        return _in_file_name(case, said[1])
    if case.run and case.match_message("'NoneType'"):
        return _absent_from_logs(case)
    key = case.message.strip("'")
    lookups = case.candidates(ast.Subscript) if case.error == "KeyError" else []
    failing = next((r for r in lookups if (value := case.value(r.child("slice"))) and value.text == key), None)
    keys = _keys(case, failing.child("value")) if failing else None
    if not failing or keys is None:
        return old_code_finding(case, "history-key")
    meant = _meant(key, keys)
    if not case.is_live and key in keys:
        return None  # the code that is saved does not tell what the history really held
    if not meant:
        unvalidated = key.startswith("val_") and not any(k.startswith("val_") for k in keys)
        sentence = (
            "The history has no {key!r}, because fit had no validation data."
            if unvalidated
            else "The history has no {key!r}, only {keys}."
        )
        fits = calls_behind(failing, "fit")
        return Finding(say(sentence, key=key, keys=keys), fits[-1] if unvalidated and fits else failing)
    rest = [
        index
        for r in case.relevant_nodes(ast.Subscript)
        if r.unit is failing.unit and _keys(case, r.child("value")) and (index := r.child("slice"))
    ]
    changes = []
    for literal in dict.fromkeys(resolve(r) for r in [failing.child("slice") or failing, *rest]):
        if isinstance(old := literal.literal, str) and old not in keys and (new := _meant(old, keys)):
            changes += edits.set_string(literal, new)
    return _renamed(key, meant, failing, changes)
