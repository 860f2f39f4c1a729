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

from tfnbhelper._walks import first_of
from tfnbhelper.library.calls import first_argument
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import following_calls, part_of
from tfnbhelper.rules.finding import Finding, Said, cure_if, when_said
from tfnbhelper.rules.graph_mode import in_map
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits
from tfnbhelper.source.effects import FUNCTIONS
from tfnbhelper.source.origins import parameters_for, resolve
from tfnbhelper.source.refs import Ref


def _takes_apart(function: Ref) -> bool:
    """Whether a function unpacks its one parameter, or takes two items of it."""
    names = parameters_for(function) if isinstance(function.node, FUNCTIONS) else ()
    uses = [ref.parent for ref in function.walk(ast.Name) if ref.name in names[:1]]
    is_unpacked = any(target.items for use in uses for target in use.targets)
    return is_unpacked or {"[0]", "[1]"} <= {use.text[-3:] for use in uses}


def _adapted(case: Case, function: Ref) -> FixPlan | None:
    """For a function of one parameter that is mapped over pairs, here and further on."""
    name = edits.operand(function)
    takes_both = _takes_apart(resolve(function))
    # A mask or a box must follow what is done to its picture.
    labels = part_of(case.evidence.dataset, "y")
    is_one_number = labels and labels.shape in ((), (None,))
    if takes_both:
        title = say("Pass it the whole element")
        code = f"lambda x, y: {name}((x, y))"
    else:
        title = say("Apply it to the inputs, and keep the labels")
        code = f"lambda x, y: ({name}(x), y)"
    mapped = map(first_argument, following_calls(case, function, ".map"))
    changes = edits.replace((ref for ref in mapped if ref and ref.text == function.text), code)
    return cure_if(takes_both or is_one_number, title, changes)


@when_said(
    r"(?:tf__)?(\w+|<lambda>)\(\) (?:missing \d+ required positional argument"
    r"|takes (?:from \d+ to )?(\d+) positional arguments? but (\d+) were given)"
)
def find(case: Case, said: Said) -> Finding | None:
    if not in_map(case):
        return None
    name, takes, parts = said.groups()
    given = filter(None, map(first_argument, case.calls("map", "filter")))
    function = first_of(ref for ref in given if (ref.word or "<lambda>") == name)
    if any(call.word == name for call in case.calls()):
        return None  # the user's own code calls it, and not map
    summary = say("{name} takes more arguments than the dataset's elements have parts.", name=name)
    if parts:
        summary = say(
            "Each element has {parts} parts, which map passes as {parts} arguments, but {name} takes {takes}.",
            parts=parts,
            name=name,
            takes=takes,
        )
    plan = _adapted(case, function) if function and (takes, parts) == ("1", "2") else None
    return Finding(summary, function or case.site, involved(case), [plan])
