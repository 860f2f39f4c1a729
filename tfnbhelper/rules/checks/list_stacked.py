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

from tfnbhelper.evidence.datasets import stages
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import mark
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import resolve, returned


def check(survey: Survey) -> Iterator[Finding]:
    for name, dataset in survey.named("dataset"):
        for stage in (stage for stage in stages(dataset) if stage.method == "map" and stage.function):
            code = vars(type(stage.function))["__code__"].__get__(stage.function)
            functions = [resolve(c.args[0]) for c in calls_behind(name, "map") if c.args]
            place = survey.history.locate(code.co_filename, code.co_firstlineno, code.co_name)
            function = next(
                (
                    f
                    for f in functions
                    if isinstance(f.node, FUNCTIONS) and place == (f.unit, f.unit.line_at(f.span[0]))
                ),
                None,
            )
            for result in returned(function) if function else []:
                for part, value in zip(result.items, stage.element.items, strict=False):
                    if isinstance(part.node, ast.List) and len(part.items) > 1 and (value.rank or 0) > 1:
                        summary = say(
                            "tf.data stacks the list {items} into one tensor of shape {shape}.",
                            items=part,
                            shape=value.shape,
                        )
                        yield Finding(
                            summary, part, [mark(tensor(part, value), 0)], [fix("Return a tuple", edits.as_tuple(part))]
                        )
