"""A map function returns a list of tensors, which tf.data stacks into one.

Only tuples and dicts keep their parts apart. A list inside the result becomes one tensor with an extra axis. If
that is meant, `tf.stack` says so.

Advice: Return a tuple in place of the list.

Before:
    return [left, right], label

After:
    return (left, right), label
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.evidence.datasets import Stage, stages
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.rules.finding import Finding, cure, tensor
from tfnbhelper.source import edits
from tfnbhelper.source.origins import returned
from tfnbhelper.source.refs import Ref, function_at


def check(survey: Survey) -> Iterator[Finding]:
    for _, dataset in survey.named("dataset"):
        for stage in stages(dataset):
            if (
                stage.method == "map"
                and stage.function
                and (function := function_at(survey.history, stage.function.__code__))
            ):
                yield from _stacked(function, stage)


def _stacked(function: Ref, stage: Stage) -> Iterator[Finding]:
    for result in returned(function):
        for part, value in zip(result.items, stage.element.items, strict=False):
            if isinstance(part.node, ast.List) and len(part.items) > 1 and (value.rank or 0) > 1:
                summary = say(
                    "tf.data stacks the list {items} into one tensor of shape {shape}.", items=part, shape=value.shape
                )
                plan = cure(say("Return a tuple"), edits.as_tuple(part))
                yield Finding(summary, part, [mark(tensor(part, value), 0)], [plan])
