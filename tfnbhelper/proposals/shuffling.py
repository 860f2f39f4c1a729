"""Shuffles inputs and targets together, ahead of the step that splits or batches them."""

from __future__ import annotations

from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.provenance.data import ROLES, selections
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import definition, resolve
from tfnbhelper.source.refs import Ref


def shuffle_rows(training: Training, split: Split) -> tuple[Ref, list[Edit]]:
    """The step that takes the rows in their order, and the edits. A function's own arrays are left alone."""
    chains = [selections(split.ref(role), role) for role in ROLES]
    for call in calls_behind(split.x, "train_test_split"):
        if (flag := call.arg(None, "shuffle")) and resolve(flag).literal is False:
            return flag, edits.remove_item(flag)
    arrays = [[ref for ref in chain if ref.name and training.kind(ref) in ("array", "table")] for chain in chains]
    if not all(arrays):
        return split.call, []
    # A name that is bound again stands in the chain twice, so the furthest with all the rows is the one to shuffle.
    x, y = (max(found, key=lambda ref: (training.value(ref) or Value("")).length or 0) for found in arrays)
    first = min((x, y), key=lambda ref: (ref.top.order, ref.span))
    rows = [f"{ref.text}.iloc[order]" if training.kind(ref) == "table" else f"{ref.text}[order]" for ref in (x, y)]
    if x.function != y.function or not all(definition(first, ref.text) == definition(ref) for ref in (x, y)):
        return first, []
    order = "order" + "_" * ("order" in training.namespace)
    code = (
        f"{order} = {training.np}.random.default_rng(0).permutation(len({x.text}))\n{x.text}, "
        f"{y.text} = {', '.join(rows).replace('[order]', f'[{order}]')}"
    )
    return first, edits.insert_before(first, code)
