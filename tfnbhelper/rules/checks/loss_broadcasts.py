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

from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import compare, fits
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.operands import parts
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.provenance.training import Training
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref


def _is_averaged(ref: Ref) -> bool:
    return bool(ref.scope.calls("reduce_mean", "reduce_sum", "mean")) and any(
        ref in lineage(call) for call in ref.scope.calls("reduce_mean", "reduce_sum", "mean") if not call.arg(1, "axis")
    )


def check(survey: Survey) -> Iterator[Finding]:
    differences = [ref for ref in survey.relevant_nodes(ast.BinOp) if isinstance(vars(ref.node)["op"], ast.Sub)]
    for site in (*differences, *survey.all_calls("subtract", "squared_difference")):
        sides = parts(site)
        values = [None if re.search("None|newaxis|expand_dims", side.text) else survey.outline(side) for side in sides]
        known = sorted(
            ((v.shape, side, v) for side, v in zip(sides, values, strict=True) if v and v.shape),
            key=lambda entry: len(entry[0]),
        )
        if len(known) != 2 or len(known[0][0]) != 1 or known[0][0] == (1,) or known[1][0][1:] != (1,):
            continue
        (flat_shape, flat, flat_value), (column_shape, column, column_value) = known
        if fits(flat_shape, column_shape[:1]) and _is_averaged(site):
            summary = say(
                "{column} is a column and {flat} is flat, so their difference is an n by n table of all pairs.",
                column=column,
                flat=flat,
            )
            shown = compare(
                tensor(flat, flat_value), tensor(column, column_value), "these broadcast against each other", (0,)
            )
            yield Finding(
                summary, site, shown, [fix(say("Make {flat} a column", flat=flat), edits.wrap(flat, "", "[:, None]"))]
            )


def examine(training: Training) -> Iterator[Finding]:
    """The worker has seen the shapes inside functions too."""
    return check(training) if training.seen else iter(())
