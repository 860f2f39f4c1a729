"""The result of a dataset transformation, or of a TensorArray's `write` in a graph, is never kept.

Both return a new object and leave the old one as it was. The data then stays unshuffled or unmapped, or the array
empty, and nothing says so.

Advice: Assign the result to the name again.

Before:
    dataset.shuffle(1000)

After:
    dataset = dataset.shuffle(1000)
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfnbhelper.provenance.pipelines import thrown_away
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.rules.finding import Finding
from tfnbhelper.rules.graph_mode import graph_decorator
from tfnbhelper.rules.lost_results import keeping
from tfnbhelper.rules.tensor_arrays import dropped, writes_in


def check(survey: Survey) -> Iterator[Finding]:
    for call in thrown_away(survey, survey.relevant_statements):
        yield keeping([call])
    for function in survey.relevant_nodes(ast.FunctionDef):
        if graph_decorator(function) and (found := dropped(writes_in(function))):
            yield found
