"""The inputs and the labels are shuffled each by itself, so no sample keeps its label.

Each call of `shuffle` draws an order of its own. `fit` shuffles arrays by itself, and keeps them together.

Advice: Shuffle both with one permutation.

Before:
    np.random.shuffle(x)
    np.random.shuffle(y)

After:
    order = np.random.permutation(len(x))
    x, y = x[order], y[order]
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import resolve
from tfnbhelper.source.refs import Ref

PRIORITY = 1
_PAIRING = ("zip", "from_tensor_slices")
_INDICES = re.compile("(?i)idx|ind(ex|ice)|order|perm")


def _undone(training: Training, call: Ref) -> list[Edit]:
    word, alone = call.last_identifier, isinstance(call.parent.node, ast.Expr)
    if word == "train_test_split":
        return edits.set_argument(call, "random_state", "0") if len(call.args) == 1 else []
    if word == "sample":
        return edits.remove_call(call) if call.receiver and "frac" in call.keywords else []
    if (
        word == "shuffle"
        and call.receiver
        and (training.kind(call.receiver) == "dataset" or call.args and training.integer(call.args[0]))
    ):
        return edits.remove_call(call)
    if word not in ("shuffle", "permutation") or len(call.args) != 1:
        return []
    if word == "permutation" and (training.integer(call.args[0]) or call.args[0].last_identifier == "len"):
        return edits.replace(call, f"{training.np}.arange({call.args[0].text})")
    return edits.remove_statement(call) if alone else edits.replace(call, call.args[0].text)


def _sides(split: Split) -> list[Ref]:
    """The inputs and the labels, from just before they were last paired."""
    pairings = reversed(calls_behind(split.x, *_PAIRING))
    pairs = (resolve(call.args[0]).items or call.args for call in pairings if call.args)
    return next((pair for pair in pairs if len(pair) == 2), [split.x, split.y or split.x])


def examine(training: Training) -> Iterator[Finding]:
    split = training.data
    if not split or not split.y or not training.seen:
        return
    inputs, labels = map(lineage, _sides(split))
    calls = [call for call in training.relevant_nodes(ast.Call) if call.top.order <= training.statement.order]
    in_place = [
        c for c in calls if isinstance(c.parent.node, ast.Expr) and c.args and not _INDICES.search(c.args[0].text)
    ]
    found = [c for c in calls if (c in in_place or (c in inputs) != (c in labels)) and _undone(training, c)]
    pairs = [call for call in calls_behind(split.x, "zip") if "Dataset" in call.text]
    for call in (c for c in calls_behind(pairs[0] if pairs else None, "shuffle") if c in inputs and c in labels):
        summary = say("Each of the two datasets that are zipped runs this shuffle for itself, in another order.")
        fixed = edits.set_argument(call, "reshuffle_each_iteration", "False") + edits.set_argument(call, "seed", "0", 1)
        yield Finding(summary, call, fixes=[fix("Shuffle both in one order", fixed)], is_suspicion=True)
    if found:
        changes = tuple(edit for call in found for edit in _undone(training, call))
        again = tuple(c.args[0].text for c in found if c in in_place and c.args[0].name and not c.function)
        summary = say("{call} puts the inputs and the labels in different orders.", call=found[0])
        kept = FixPlan("Keep each sample with its label", changes, again=again)
        yield Finding(summary, found[0], fixes=[kept], is_suspicion=True)
