"""The source of the tf.data pipeline that a failure involves."""

from __future__ import annotations

import ast
import re

from tfnbhelper._walks import present, unique
from tfnbhelper.evidence.datasets import stages
from tfnbhelper.evidence.values import Value
from tfnbhelper.library.calls import argument, is_call
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data, uses
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref

BATCHING = ("batch", "padded_batch", "ragged_batch", "bucket_by_sequence_length")


def dataset_ref(case: Case) -> Ref | None:
    """The user's expression for the dataset, or for the batch that came out of it."""
    data = run_data(case, "x")
    return data.ref if data and data.ref else case.site and case.site.expression


def pipeline_calls(case: Case, *words: str) -> list[Ref]:
    """The calls that built the pipeline, and those in the functions that it maps, oldest first."""
    roots = [dataset_ref(case), *(site.expression for site in case.sites)]
    return unique(call for root in roots for call in calls_behind(root, *words))


def sibling_pipelines(case: Case) -> list[Ref]:
    """The failing dataset, and those beside it for validation and testing."""
    data = run_data(case, "x")
    return uses(case, data) if data and data.ref else present([dataset_ref(case)])


def is_batched(dataset: Value) -> bool:
    methods = [stage.method for stage in stages(dataset)]
    return sum(method in BATCHING for method in methods) > methods.count("unbatch")


def batch_size_text(case: Case) -> str:
    """The batch size that the author meant, by name where they gave it one."""
    if given := argument(case.run_call, "batch_size"):
        return given.text
    pattern = re.compile(r"(?i)batch_?(size|sz)?|bs")
    for name, value in case.variables.items():
        if pattern.fullmatch(name) and value.integer:
            return name
        if re.match(r"(?i)c(on)?fi?g|h?params|settings", name):
            for key in filter(pattern.fullmatch, value.keys):
                return f'{name}["{key}"]'
    return "32"


_TRANSFORMS = (*BATCHING, "map", "shuffle", "repeat", "filter", "unbatch", "cache", "prefetch", "take", "skip")


def thrown_away(case: Case, scopes: list[Ref]) -> list[Ref]:
    """The calls on a named dataset that stand alone. A `take` at the end of a cell is only a look."""
    found = []
    for statement in dict.fromkeys(ref for scope in scopes for ref in scope.walk(ast.Expr)):
        call = root = statement.value
        while root and is_call(root, *_TRANSFORMS):
            root = root.receiver
        if not call or not root or root == call or not root.name:
            continue
        value = case.value(root)
        is_dataset = value.kind == "dataset" if value else any("Dataset" in c.text for c in calls_behind(root))
        if is_dataset and not (is_call(call, "take", "skip") and statement.node is statement.unit.tree.body[-1]):
            found.append(call)
    return found
