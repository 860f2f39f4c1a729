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

from tfnbhelper.library.calls import argument, first_argument, is_call, package_of
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action
from tfnbhelper.provenance.operands import parts
from tfnbhelper.provenance.survey import Survey
from tfnbhelper.rules.finding import Finding, fix, tensors_at
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS
from tfnbhelper.source.origins import imported_name, local_scope, parameters_for, resolve, returned
from tfnbhelper.source.refs import Ref

COMPARES = True
_NOT_VECTORISED = re.compile(
    r"py_function|numpy|\.(io|strings|image|random|ragged)\.|unique|boolean_mask|print|assign|while_loop|cond\("
)


def check(survey: Survey) -> Iterator[Finding]:
    for call in survey.all_calls("map_fn", "while_loop"):
        function = argument(call, "fn", "body")
        data = argument(call, "elems")
        if package_of(call) != "tensorflow" or not function or not _is_vectorisable(resolve(function)):
            continue
        if survey.facts(data).is_a("RaggedTensor"):
            continue
        code = f"{survey.tf}.vectorized_map({function.text}, {data.text})" if data else _without_loop(survey.tf, call)
        if code:
            summary = say("{loop} handles one sample at a time, where a vectorised form exists.", loop=call.func)
            cost = say("It needs memory for the whole batch at once.")
            plan = fix(say("Use tf.vectorized_map"), edits.replace(call, code), cost, does=Action.REPLACE_CALL)
            yield Finding(summary, call, tensors_at(survey, data), [plan])


def _is_vectorisable(function: Ref) -> bool:
    is_plain = isinstance(function.node, FUNCTIONS) and not any(function.walk(ast.If, ast.For, ast.While))
    is_tensorflows = imported_name(function).startswith("tensorflow.")
    return (is_plain or is_tensorflows) and not _NOT_VECTORISED.search(function.text)


def _without_loop(tf: str, loop: Ref) -> str | None:
    """The code for a while_loop that counts from 0 to a limit, and only writes one result for each count."""
    test, body, start = (resolve(argument(loop, name) or loop) for name in ("cond", "body", "loop_vars"))
    try:
        (below,) = returned(test)
        (result,) = returned(body)
        (first, array) = start.items
        (_, limit) = parts(below)
        (step, write) = map(resolve, result.items)
        index, value = write.args
    except ValueError:  # the loop has another form
        return None
    first = resolve(first)
    value = resolve(value)
    counter = index.text
    counts_up = (first_argument(first) or first).literal == 0 and step.text == f"{counter} + 1"
    stops = is_call(below, "less") or " < " in below.text
    needs_only_counter = {ref.text for ref in value.walk(ast.Name) if local_scope(ref, ref.text) == body} == {counter}
    if not (
        counts_up and stops and needs_only_counter and is_call(write, ".write") and parameters_for(body)[0] == counter
    ):
        return None
    rows = f"{tf}.vectorized_map(lambda {counter}: {value.text}, {tf}.range({limit.text}))"
    return f"({limit.text}, {edits.operand(array)}.unstack({rows}))"
