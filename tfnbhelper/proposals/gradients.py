"""Finds the call that cuts a loss off from the weights."""

from __future__ import annotations

import ast
import re

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import lineage
from tfnbhelper.source.refs import Ref

_STEPS = ("round", "argmax", "argmin", "floor", "ceil", "sign", "rint", "stop_gradient", "greater", "less", "equal")
_LEAVES = ("numpy", "predict", "constant", "Variable", "float")


def cut_at(case: Case, behind: list[Ref], predictions: list[str]) -> Finding | None:
    """The first call through which no gradient gets back to one of the `predictions`."""
    for call in (ref for ref in behind if ref.is_call):
        to_integer = (
            call.last_identifier == "cast"
            and (bool(re.search("int", call.args[-1].text)) or isinstance(call.args[0].node, ast.Compare))
            if call.args
            else False
        )
        if not (
            call.last_identifier in _STEPS
            or call.last_identifier in _LEAVES
            or to_integer
            or case.is_from(call, "numpy")
        ):
            continue
        if call.last_identifier != "predict" and not any(
            r.text in predictions or (r.is_call and r.text.partition("(")[0] in predictions) for r in lineage(call)
        ):
            continue
        if call.last_identifier == "predict" and call.receiver and call.args:
            direct = edits.replace(call, f"{call.receiver.text}({call.args[0].text}, training=True)")
            return Finding(
                say("{call} returns NumPy arrays, so no gradient flows through it.", call=call),
                call,
                fixes=[fix("Call the model itself", direct)],
            )
        keep = (
            edits.remove_call(call)
            if call.last_identifier == "numpy"
            else edits.replace(call, call.args[0].text)
            if call.last_identifier in ("constant", "Variable", "float")
            else []
        )
        return Finding(
            say("{call} has no gradient, so nothing reaches the weights.", call=call),
            call,
            fixes=[fix("Keep it a tensor of the tape", keep)],
        )
    return None
