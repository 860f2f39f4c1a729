"""Keeps the result of a method that leaves its object as it was, as those of a dataset and a TensorArray do."""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.rules.finding import Finding, cure
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref


def keeping(lost: list[Ref]) -> Finding:
    names = {call: next(call.walk(ast.Name)).text for call in lost}
    summary = say("The result of {call} is thrown away, so {name} is unchanged.", call=lost[0], name=names[lost[0]])
    changes = [edit for call in names for edit in edits.wrap(call, f"{names[call]} = ", "")]
    return Finding(summary, lost[0], fixes=[cure(say("Keep the result"), changes)])
