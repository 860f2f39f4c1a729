"""A function or class is passed where its result is needed, or is called where Keras wants to call it itself.

`build` is a function and `build()` the model that it makes; a callback and a generator need their brackets too.
A loss function, and the function given to `from_generator`, go without them.

Advice: Add the brackets where a result is needed, and leave them out where Keras is to call it.

Before:
    model.fit(batches, callbacks=[keras.callbacks.EarlyStopping])
After:
    model.fit(batches(), callbacks=[keras.callbacks.EarlyStopping()])
"""

from __future__ import annotations

import ast

from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS
from tfnbhelper.provenance.layers import makes_model
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import aliases, dotted_name, resolve, returned
from tfnbhelper.source.refs import Ref


def _uncalled(refs: list[Ref], sentence: str, callable_as_is: bool = True) -> Finding:
    changes = [edit for ref in refs for edit in edits.wrap(ref, "", "()")] if callable_as_is else []
    return Finding(say(sentence, name=refs[0]), refs[0], fixes=[fix("Call it", changes)])


def _needs_no_arguments(function: ast.FunctionDef) -> bool:
    return len(function.args.args) == len(function.args.defaults)


def _not_called(case: Case) -> Finding | None:
    run = case.call(*RUNS)
    listed = (
        run.arg(None, "callbacks") if run and case.match_message(r"set_model\(\) missing|missing 1 required") else None
    )
    classes = [made for ref in (resolve(listed).items if listed else []) if not (made := resolve(ref)).is_call]
    if classes := [ref for ref in classes if ".callbacks." in dotted_name(ref)]:
        return _uncalled(classes, "{name} is the class itself; a callback is made by calling it.")
    if (
        run
        and (data := run.arg(0, "x"))
        and case.match_message(r"(?s)(Unrecognized data type|data adapter).*'function'")
    ):
        if isinstance(node := resolve(data).node, ast.FunctionDef):
            return _uncalled([data], "{name} is a function; only calling it gives the data.", _needs_no_arguments(node))
    for use in case.candidates(ast.Attribute) if case.match_message(r"^'function' object has no attribute") else []:
        *_, named, function = [use, *aliases(use.receiver or use)]
        if isinstance(function.node, ast.FunctionDef) and any(
            makes_model(r) and not calls_behind(r, "predict", "evaluate") for r in returned(function)
        ):
            sentence = "{name} is the function itself; only calling it gives the model."
            return _uncalled([named], sentence, _needs_no_arguments(function.node))
    return None


def _called_too_soon(case: Case) -> Finding | None:
    if case.match_message(r"`generator` must be a Python callable") and (call := case.call("from_generator")):
        given = call.arg(0, "generator")
        if given and (made := next((ref for ref in aliases(given) if ref.is_call), None)):
            summary = say(
                "{made} is a running generator, but from_generator needs a function that starts one.", made=made
            )
            changes = edits.replace(given, f"lambda: {made.text}") if made.function == given.function else []
            return Finding(summary, given, fixes=[fix("Pass a function", changes)])
    if case.match_message(
        r"missing 2 required positional arguments: 'y_true' and 'y_pred'|^Missing required positional"
    ):
        for call in (c for c in case.calls() if not c.args and not c.keywords and c.last_identifier[:1].islower()):
            compiling = any(
                outer.contains(call) for outer in case.in_statement(ast.Call) if outer.last_identifier == "compile"
            )
            if (func := call.child("func")) and (compiling or case.is_from(call, "tensorflow", "keras")):
                summary = say("{func} is a function that Keras calls itself, so it goes without brackets.", func=func)
                return Finding(summary, call, fixes=[fix("Leave the brackets out", edits.replace(call, func.text))])
    return None


def find(case: Case) -> Finding | None:
    return _not_called(case) or _called_too_soon(case)
