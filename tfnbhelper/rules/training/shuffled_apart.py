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

import re
from collections.abc import Iterator
from dataclasses import replace

from tfnbhelper.library.calls import argument, is_call
from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.training import Split, Training
from tfnbhelper.rules.finding import Finding, fix
from tfnbhelper.rules.training._model import suspicion
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind, lineage
from tfnbhelper.source.origins import listed_in
from tfnbhelper.source.refs import Ref

_INDICES = re.compile("(?i)idx|ind(ex|ice)|order|perm")


def _undone(training: Training, call: Ref) -> list[Edit]:
    if is_call(call, "train_test_split") and len(call.args) == 1:
        return edits.set_argument(call, "random_state", "0")
    if is_call(call, ".shuffle") and training.integer(argument(call, "buffer_size")):
        return edits.remove_call(call)
    if not is_call(call, "shuffle", "permutation") or len(call.args) != 1:
        return []
    if call.is_dropped:
        return edits.remove_statement(call)
    rows = call.args[0]
    return edits.replace(call, f"{training.np}.arange({rows.text})" if training.integer(rows) else rows.text)


def _sides(split: Split) -> list[Ref]:
    """The inputs and the labels, from just before they were last paired."""
    pairings = reversed(calls_behind(split.x, "zip", "from_tensor_slices"))
    pairs = (listed_in(call.args[0]) or call.args for call in pairings if call.args)
    return next((pair for pair in pairs if len(pair) == 2), [split.x, split.y or split.x])


def _is_in_place(call: Ref) -> bool:
    return call.is_dropped and bool(call.args) and not _INDICES.search(call.args[0].text)


def examine(training: Training) -> Iterator[Finding]:
    if not training.seen or not training.data.y:
        return
    inputs, labels = map(lineage, _sides(training.data))
    for zipped in calls_behind(training.data.x, "Dataset.zip")[:1]:
        for call in calls_behind(zipped, ".shuffle"):
            if call in inputs and call in labels:
                changes = edits.set_argument(call, "reshuffle_each_iteration", "False")
                changes += edits.set_argument(call, "seed", "0")
                summary = say(
                    "Each of the two datasets that are zipped runs this shuffle for itself, in another order."
                )
                yield suspicion(summary, call, fix(say("Shuffle both in one order"), changes, does=Action.SET_ARGUMENT))
    earlier = [call for call in training.all_calls() if call.top.order <= training.statement.order]
    apart = [c for c in earlier if (_is_in_place(c) or (c in inputs) != (c in labels)) and _undone(training, c)]
    changes = [edit for call in apart for edit in _undone(training, call)]
    if kept := fix(say("Keep each sample with its label"), changes, does=Action.REMOVE_STEP):
        again = tuple(c.args[0].text for c in apart if _is_in_place(c) and c.args[0].name and not c.function)
        summary = say("{call} puts the inputs and the labels in different orders.", call=apart[0])
        yield suspicion(summary, apart[0], replace(kept, again=again))
