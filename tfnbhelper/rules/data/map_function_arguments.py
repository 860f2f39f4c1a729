"""A map function takes another number of arguments than the dataset's elements have parts.

`map` unpacks a tuple: for `(image, label)` it calls the function with two arguments, and what the function
returns is the new element. A function for the inputs alone must pass the labels on.

Advice: Give the function one parameter for each part of an element.

Before:
    dataset.map(standardize)

After:
    dataset.map(lambda x, y: (standardize(x), y))
"""

from __future__ import annotations

import ast

from tfnbhelper.evidence.datasets import element_of
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix, tensor
from tfnbhelper.proposals.tracing import in_map
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS, parameters
from tfnbhelper.source.origins import resolve


def find(case: Case) -> Finding | None:
    many = case.match_message(
        r"(?:tf__)?(\w+|<lambda>)\(\) takes (?:from \d+ to )?(\d+) positional arguments? but (\d+) were given"
    )
    few = case.match_message(r"(?:tf__)?(\w+|<lambda>)\(\) missing (\d+) required positional argument")
    said = many or few
    if not said or not in_map(case):
        return None
    name = said[1].removeprefix("tf__")
    maps = [
        c
        for c in case.calls("map", "filter")
        if (f := c.arg(0, "map_func"))
        and (f.last_identifier == name or (name == "<lambda>" and isinstance(f.node, ast.Lambda)))
    ]
    function = maps[0].arg(0, "map_func") if maps else None
    element = element_of(case.evidence.dataset) if case.evidence.dataset else None
    shown = [tensor(f"part {i + 1} of an element", part) for i, part in enumerate(element.leaves if element else [])]
    if not many:
        summary = say("{name} takes more arguments than the dataset's elements have parts.", name=name)
        return Finding(summary, maps[0] if maps else case.site, shown)
    takes, parts = int(many[2]), int(many[3])
    summary = say(
        "Each element has {parts} parts, which map passes as {parts} arguments, but {name} takes {takes}.",
        parts=parts,
        name=name,
        takes=takes,
    )
    if not function or takes != 1 or parts > 3:
        return Finding(summary, maps[0] if maps else case.site, shown)
    made, names = resolve(function), ", ".join(["x", "y", "weight"][:parts])
    parameter = parameters(made.node)[0].arg if isinstance(made.node, FUNCTIONS) else ""
    unpacks = any(
        r.name == parameter and any(t.items for t in r.parent.children("targets")) for r in made.walk(ast.Name)
    )
    unpacks |= {f"{parameter}[0]", f"{parameter}[1]"} <= {r.text for r in made.walk(ast.Subscript)}
    call = edits.operand(function)
    code = f"lambda {names}: " + (
        f"{call}(({names}))"
        if unpacks
        else f"{call}(x)"
        if maps[0].last_identifier == "filter"
        else f"({call}(x){names[1:]})"
    )
    same = [
        f
        for c in case.relevant_nodes(ast.Call)
        if c.last_identifier == maps[0].last_identifier
        and (f := c.arg(0, "map_func"))
        and f.text == function.text
        and f.top.order >= function.top.order
    ]
    changes = [edit for ref in dict.fromkeys([function, *same]) for edit in edits.replace(ref, code)]
    return Finding(
        summary,
        maps[0],
        shown,
        [fix("Pass it the whole element" if unpacks else "Apply it to the inputs, and keep the labels", changes)],
    )
