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

from tfnbhelper.library.calls import first_argument, is_call, short_name
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding, Said, fix, when_said
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref


def _as_array(case: Case, dataset: Ref, use: Ref, means_first: bool) -> Finding:
    summary = say("{dataset} is a dataset, which gives its elements only when it is iterated.", dataset=dataset)
    changes = edits.replace(use, f"next(iter({dataset.text}))") if means_first else []
    return Finding(summary, use, involved(case), [fix(say("Take its first element"), changes, does=Action.SELECT)])


def _class_names(use: Ref) -> Finding | None:
    loaders = calls_behind(use.owner, "*dataset_from_*")
    if not loaders:
        return None
    loader = short_name(loaders[-1])
    return Finding(
        say("Only the dataset that {loader} returned has class_names, not those made from it.", loader=loader), use
    )


@when_said(
    r"Dataset\w*' object (?:has no attribute '(class_names|shape|reshape|numpy|labels|classes)'"
    r"|is not (subscriptable|an iterator))|^not enough values to unpack.*got 1"
)
def find(case: Case, said: Said) -> Finding | None:
    attribute, refusal = said.groups()
    is_named_so = not case.is_live and (attribute or refusal)  # a saved error has only its message
    for use in case.in_statement(ast.Attribute, ast.Subscript, ast.Call):
        if refusal == "an iterator" and is_call(use, "next") and use.args:
            return _as_array(case, use.args[0], use, use.is_top_level)
        dataset = use.receiver or use.value
        if not dataset or not (is_named_so or case.kind(dataset) == "dataset"):
            continue
        if use.word == attribute:
            return _class_names(use) if attribute == "class_names" else _as_array(case, dataset, use, False)
        if refusal == "subscriptable" and (index := use.child("slice")):
            return _as_array(case, dataset, use, case.integer(index) == 0)
        if is_call(use, ".take") and case.integer(first_argument(use)) == 1 and use.parent.targets:
            return _as_array(case, use, use, True)
    return None
