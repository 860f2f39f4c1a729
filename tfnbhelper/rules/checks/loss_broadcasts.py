"""A loss subtracts a vector from a column, and so compares every prediction with every target.

(n, 1) minus (n,) broadcasts to (n, n). Nothing fails, but the model can then do no better than to predict the
mean.

Advice: Give the targets and the output the same shape before they are subtracted.

Before:
    loss = tf.reduce_mean(tf.square(model(x) - y))

After:
    loss = tf.reduce_mean(tf.square(model(x) - y[:, None]))
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import permutations

from tfnbhelper.library.calls import argument, calls_in
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.model.shapes import compare, fits
from tfnbhelper.provenance.operands import parts
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.provenance.training import Training
from tfnbhelper.rules.finding import Finding, fix, tensor
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref


def check(survey: Survey) -> Iterator[Finding]:
    differences = [ref for ref in survey.relevant_nodes(ast.BinOp) if ref.operator is ast.Sub]
    for site in differences + survey.all_calls("subtract", "squared_difference"):
        sides = [tensor(side, survey.outline(side)) for side in parts(site)]
        if len(sides) != 2 or re.search("None|newaxis|expand_dims", site.text):
            continue
        for (ref, flat), (_, column) in permutations(zip(parts(site), sides, strict=True)):
            if flat and column and _make_a_table(flat.shape, column.shape) and _is_averaged(site):
                summary = say(
                    "{column} is a column and {flat} is flat, so their difference is an n by n table of all pairs.",
                    column=column.name,
                    flat=ref,
                )
                shown = compare(flat, column, say("these broadcast against each other"), (0,))
                plan = fix(
                    say("Make {flat} a column", flat=ref), edits.wrap(ref, "", "[:, None]"), does=Action.ADD_AXIS
                )
                yield Finding(summary, site, shown, [plan])


def examine(training: Training) -> Iterator[Finding]:
    """The worker has seen the shapes inside functions too."""
    if training.seen:
        yield from check(training)


def _make_a_table(flat: Shape | None, column: Shape | None) -> bool:
    return bool(flat and column and flat != (1,) and column[1:] == (1,) and fits(flat, column[:1]))


def _is_averaged(ref: Ref) -> bool:
    totals = calls_in(ref.scope, "reduce_mean", "reduce_sum", "mean")
    return any(ref in lineage(call) for call in totals if not argument(call, "axis"))
