"""The user's call of a library, and the argument that the library refused."""

from __future__ import annotations

import ast
import re

from tfnbhelper._walks import first_of
from tfnbhelper.evidence.messages import gist
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.source.origins import callee, definition, resolve
from tfnbhelper.source.refs import Ref

_OF_OPERATOR = re.compile("not supported between instances|unsupported operand type")
_LONGEST_VALUE = 60


def library_calls(case: Case) -> list[Ref]:
    """The calls that may be the one that failed, outermost first."""
    return [call for call in reversed(case.calls()) if not callee(call)]


def arguments_of(call: Ref) -> list[Ref]:
    return [ref for ref in call.arguments if not isinstance(ref.node, ast.Starred)]


def made_by(argument: Ref) -> Ref:
    made = resolve(argument)
    found = definition(made)
    return found.target if found and not isinstance(found.target.node, ast.arg) else made


def in_words(value: Value) -> str:
    if value.is_tensor:
        return say("{dtype} of shape {shape}", dtype=value.dtype, shape=value.shape)
    if value.kind in ("number", "text", "none"):
        text = repr(
            value.text if value.kind == "text" else value.integer if value.integer is not None else value.number
        )
        return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."
    if (
        value.as_shape is not None
        and value.kind in ("tuple", "list")
        and all(v.kind in ("number", "none") for v in value.items)
    ):
        return str(value.as_shape)
    if value.length is None:
        return say("a {type}", type=value.type_name)
    return say("a {type} of {length}", type=value.type_name, length=value.length)


def _parameter_names(case: Case, call: Ref) -> dict[Ref, str]:
    """Those that were written, and those under which the library's first frames hold the same object."""
    frames = case.evidence.frames
    inner = frames[max((i for i, frame in enumerate(frames) if frame.user), default=-1) + 1 :]
    names = {ref: name for name, ref in call.keywords.items()}
    entered = first_of(frame for frame in inner if set(frame.parameters) - {"self", "cls"})
    if not entered:
        return names
    parameters = [name for name in entered.parameters if name not in ("self", "cls")]
    for ref, name in zip(call.args, parameters, strict=False):
        given = case.value(ref)
        held = entered.value(name)
        if given and held and (given.same_as(held) or in_words(given) == in_words(held)):
            names[ref] = name
    return names


def _evidence_against(message: str, name: str, value: Value) -> int:
    is_named = bool(name and re.search(rf"[`'\"]{name}[`'\"]|\b{name}=", message))
    shown = in_words(value).strip("'") if not value.is_tensor else str(value.shape)
    is_quoted = len(shown) > 1 and bool(re.search(rf"(?<![\w.]){re.escape(shown)}(?![\w]|\.\d)", message))
    # The operands of Python's own operators may be any numbers inside the library.
    is_typed = not _OF_OPERATOR.search(message) and bool(re.search(rf"['.]{re.escape(value.type_name)}'", message))
    return 2 * is_named + 2 * is_quoted + is_typed


def refused_argument(case: Case) -> tuple[Ref, Ref, Value] | None:
    """The call, its argument and that one's value, if the message points at one argument more than at any other."""
    call = case.site
    if not case.evidence.frames or not call or not call.is_call or callee(call):
        return None
    message = f"{gist(case.message)} {case.message[:600]}"
    names = _parameter_names(case, call)
    values = {ref: value for ref in arguments_of(call) if (value := case.value(ref))}
    weights = {ref: _evidence_against(message, names.get(ref, ""), value) for ref, value in values.items()}
    best = [ref for ref, weight in weights.items() if weight == max(weights.values()) > 0]
    return (call, best[0], values[best[0]]) if len(best) == 1 else None
