"""Edits of whole statements that several rules propose."""

from __future__ import annotations

import ast

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action, Move
from tfnbhelper.rules.finding import cure_if
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref


def add_return(function: Ref, results: list[Ref]) -> FixPlan | None:
    """If there is no doubt about the name to return."""
    if len({result.name for result in results}) != 1 or not results[0].name:
        return None
    changes = edits.insert_after(function.children("body")[-1], f"return {results[0].name}")
    names = list(function.walk(ast.Name))
    unused = {ref.text for ref in names} - {ref.text for ref in names if not ref.is_store} - {results[0].name, "_"}
    return cure_if(not unused, say("Return {result}", result=results[0]), changes)


def make_anew(name: str) -> FixPlan:
    return FixPlan(say("Make {name} anew", name=name), again=(name,), moves=(Move(Action.CURE, ()),))
