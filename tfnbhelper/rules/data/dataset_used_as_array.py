"""A dataset is used as if it were an array, or one of its batches.

A `tf.data.Dataset` can only be iterated: it has no `shape` and no index, and `take(1)` is a dataset again.
`next(iter(dataset))` gives its first element. `class_names` is only on the very dataset that the loader returned.

Advice: Take a batch with next(iter(dataset)), or loop over it. Read class_names before any map or prefetch.

Before:
    images, labels = dataset.take(1)
After:
    images, labels = next(iter(dataset.take(1)))
"""

from __future__ import annotations

import ast

from tfnbhelper.evidence.datasets import element_of
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import definition
from tfnbhelper.source.refs import Ref


def _is_dataset(case: Case, ref: Ref | None) -> bool:
    return bool(ref) and (
        case.kind(ref) == "dataset" or (not case.is_live and bool(case.match_message(r"Dataset\w*' object")))
    )


def _class_names(case: Case, use: Ref) -> Finding | None:
    loader = next(
        (call for call in reversed(calls_behind(use.receiver)) if "dataset_from_" in call.last_identifier), None
    )
    if not loader or not use.receiver:
        return None
    summary = say(
        "Only the dataset that {loader} returned has class_names, not those made from it.",
        loader=loader.last_identifier,
    )
    target = next(iter(loader.parent.children("targets")), None)
    changes = []
    if target and target.name and target.function == use.function:
        kept = f"{target.name}_class_names"
        changes = edits.insert_after(loader, f"{kept} = {target.name}.class_names") + edits.replace(use, kept)
    if target and target.name and (found := definition(use, target.name)) and found.target == target:
        changes = edits.replace(use.receiver, target.name)
    return Finding(summary, use, fixes=[fix("Take the names from the loader's own dataset", changes)])


def _first_element(case: Case, dataset: Ref, whole: Ref, sentence: str, first: bool) -> Finding:
    value = case.value(dataset)
    parts = element_of(value).leaves if value else []
    shown = [tensor(f"part {number} of an element", part) for number, part in enumerate(parts, start=1)]
    changes = edits.replace(whole, f"next(iter({dataset.text}))") if first else []
    return Finding(say(sentence, dataset=dataset), whole, shown, [fix("Take its first element", changes)])


def find(case: Case) -> Finding | None:
    if said := case.match_message(
        r"Dataset\w*' object has no attribute '(class_names|shape|reshape|numpy|labels|classes)'"
    ):
        use = next((r for r in case.in_statement(ast.Attribute) if r.last_identifier == said[1]), None)
        if not use or not use.receiver or not _is_dataset(case, use.receiver):
            return None
        if said[1] == "class_names":
            return _class_names(case, use)
        sentence = f"{{dataset}} is a dataset, so it has no {said[1]}; iterate over it to get its tensors."
        return _first_element(case, use.receiver, use, sentence, first=False)
    if case.match_message(r"Dataset\w*' object is not subscriptable"):
        for pick in case.candidates(ast.Subscript):
            if (dataset := pick.child("value")) and _is_dataset(case, dataset):
                sentence = "{dataset} is a dataset, which can be iterated but not indexed."
                return _first_element(case, dataset, pick, sentence, case.integer(pick.child("slice")) == 0)
    if case.match_message(r"Dataset\w*' object is not an iterator") and (call := case.call("next")) and call.args:
        once = not call.function and not call.enclosing(ast.For, ast.While)
        return _first_element(case, call.args[0], call, "{dataset} is a dataset, and next() needs an iterator.", once)
    taken = (
        case.site.statement.child("value")
        if case.site and case.match_message(r"^not enough values to unpack.*got 1")
        else None
    )
    if (
        taken
        and taken.last_identifier == "take"
        and case.integer(taken.arg(0)) == 1
        and case.kind(taken.receiver) == "dataset"
    ):
        return _first_element(case, taken, taken, "{dataset} is a dataset of one element, not that element.", True)
    return None
