"""`tf.map_fn` or `tf.while_loop` goes through a batch one sample at a time.

`tf.vectorized_map` turns the same function into operations on the whole batch, which is often many times faster.
It needs more memory, and a function without state. The trial compares the results and measures both.

Advice: Work on the whole batch at once, or use tf.vectorized_map.

Before:
    tf.map_fn(lambda row: row / tf.norm(row), rows)

After:
    tf.vectorized_map(lambda row: row / tf.norm(row), rows)
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.provenance.operands import parts
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS, parameters
from tfnbhelper.source.origins import dotted_name, local_scope, resolve, returned
from tfnbhelper.source.refs import Ref

COMPARES = True
_NOT_VECTORISED = re.compile(
    r"py_function|numpy|\.(io|strings|image|random|ragged)\.|unique|boolean_mask|print|assign|while_loop|cond\("
)


def _vectorisable(function: Ref) -> bool:
    made = resolve(function)
    plain = isinstance(made.node, FUNCTIONS) and not any(made.walk(ast.If, ast.For, ast.While))
    return (plain or dotted_name(made).startswith("tensorflow.")) and not _NOT_VECTORISED.search(made.text)


def _from_while_loop(survey: Survey, call: Ref) -> list[Edit]:
    """For a loop that only fills a TensorArray, counting from 0."""
    test, body, start = (resolve(call.arg(i, name) or call) for i, name in enumerate(("cond", "body", "loop_vars")))
    if not isinstance(test.node, FUNCTIONS) or not isinstance(body.node, FUNCTIONS) or len(start.items) != 2:
        return []
    names, results, limits = [p.arg for p in parameters(body.node)], returned(body), returned(test)
    counter = resolve(start.items[0])
    if len(results) != 1 or len(results[0].items) != 2 or len(limits) != 1 or (counter.arg(0) or counter).literal != 0:
        return []
    step, write = results[0].items[0], resolve(results[0].items[1])
    below = parts(limits[0]) if limits[0].last_identifier == "less" or " < " in limits[0].text else []
    if step.text != f"{names[0]} + 1" or write.last_identifier != "write" or len(write.args) != 2 or len(below) != 2:
        return []
    value = resolve(write.args[1])
    own = [r.text for r in value.walk(ast.Name) if local_scope(r, r.text) == body]
    if write.args[0].text != names[0] or set(own) != {names[0]} or not _vectorisable(body):
        return []
    rows = f"{survey.tf}.vectorized_map(lambda {names[0]}: {value.text}, {survey.tf}.range({below[1].text}))"
    return edits.replace(call, f"({below[1].text}, {edits.operand(start.items[1])}.unstack({rows}))")


def check(survey: Survey) -> Iterator[Finding]:
    for call in survey.all_calls("map_fn", "while_loop"):
        function, data = call.arg(0, "fn"), call.arg(1, "elems")
        if not survey.is_from(call, "tensorflow") or not function:
            continue
        changes = _from_while_loop(survey, call) if call.last_identifier == "while_loop" else []
        value = survey.value(data)
        if (
            call.last_identifier == "map_fn"
            and data
            and _vectorisable(function)
            and not (value and value.is_a("RaggedTensor"))
        ):
            changes = edits.replace(call, f"{survey.tf}.vectorized_map({function.text}, {data.text})")
        if changes:
            summary = say(
                "{loop} handles one sample at a time, where a vectorised form exists.", loop=call.child("func")
            )
            yield Finding(
                summary,
                call,
                [tensor(data, value)],
                [fix("Use tf.vectorized_map", changes, "It needs memory for the whole batch at once.")],
            )
