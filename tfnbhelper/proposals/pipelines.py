"""Keeps the result of a dataset's transformation."""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref


def keeping(lost: list[Ref]) -> Finding:
    names = [next(call.walk(ast.Name)).text for call in lost]
    summary = say("The result of {call} is thrown away, so {name} is unchanged.", call=lost[0], name=names[0])
    changes = [edit for call, name in zip(lost, names, strict=True) for edit in edits.wrap(call, f"{name} = ", "")]
    return Finding(summary, lost[0], fixes=[fix("Keep the result", changes)])
