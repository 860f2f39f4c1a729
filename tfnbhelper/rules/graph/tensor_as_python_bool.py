"""A Python `if`, `and` or `while` asks a symbolic tensor whether it is true.

While a graph is traced the answer is not known. AutoGraph rewrites such code inside `tf.function`, but Keras 3
traces losses, metrics and layers without it. Use `tf.where` or `tf.cond`, or put the function under
`@tf.function`.

Advice: Use tf.where or tf.cond, and "is not None" to see whether a tensor was given.

Before:
    return overlap / union if union != 0 else 1.0

After:
    return tf.where(union != 0, overlap / union, 1.0)
"""

from __future__ import annotations

import ast

from tfnbhelper.model.diagnosis import Edit
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.tracing import graph_decorator, run_eagerly, tracer
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.of_reshapes import branches_on_many
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref


def _assigned(block: list[Ref]) -> tuple[str, Ref] | None:
    """`x = value` or `return value`, if that is all that a branch does."""
    value = block[0].child("value") if len(block) == 1 else None
    if not value or not isinstance(block[0].node, (ast.Assign, ast.Return)):
        return None
    return block[0].unit.text[block[0].span[0] : value.span[0]], value


def _choice(case: Case, test: Ref, yes: Ref, no: Ref) -> str:
    """`tf.cond` takes one branch for the whole tensor, and `tf.where` one for each element."""
    operands = [case.value(ref) for ref in test.walk(ast.Name)]
    scalar = not branches_on_many(case) and (test.calls() or all(not v or not v.rank for v in operands))
    numbers = [f"{ref.text}.0" if type(ref.literal) is int else ref.text for ref in (yes, no)]
    if scalar and not any(isinstance(ref.literal, (int, float)) for ref in (yes, no)):
        return f"{case.tf}.cond({test.text}, lambda: {numbers[0]}, lambda: {numbers[1]})"
    return f"{case.tf}.where({test.text}, {numbers[0]}, {numbers[1]})"


def _rewritten(case: Case, site: Ref) -> list[Edit]:
    statement = site.statement
    for choice in case.candidates(ast.IfExp, site=statement):
        test, yes, no = (choice.child(part) for part in ("test", "body", "orelse"))
        if test and yes and no and not isinstance(test.node, ast.BoolOp):
            return edits.replace(choice, _choice(case, test, yes, no))
    for call in case.calls("max", "min", site=statement):
        if len(call.args) == 2 and not call.receiver:
            return edits.rename(call, f"{case.tf}.{call.last_identifier}imum")
    test, siblings = statement.child("test"), statement.parent.children("body")
    if not test or not isinstance(statement.node, ast.If) or isinstance(test.node, ast.BoolOp):
        return []
    after = siblings[siblings.index(statement) + 1 :] if statement in siblings else []
    first, second = _assigned(statement.children("body")), _assigned(statement.children("orelse") or after)
    if not first or not second or first[0] != second[0] or (not statement.node.orelse and first[0].strip() != "return"):
        return []
    end = max(statement.span[1], second[1].span[1])
    return [Edit(site.unit.key, statement.span[0], end, first[0] + _choice(case, test, first[1], second[1]))]


def find(case: Case) -> Finding | None:
    many = branches_on_many(case)
    if not many and not case.match_message(r"(?i)using a (symbolic )?`tf.Tensor` as a Python `bool` is not allowed"):
        return None
    site = case.site
    tests = (
        [c.child("test") for c in case.candidates(ast.IfExp, site=site.statement)] + [site.statement.child("test")]
        if site
        else []
    )
    test = next(filter(None, tests), None)
    if many and site:
        summary = say("{test} has {count} values, but a Python condition needs one.", test=test, count=many)
        return Finding(summary, test, fixes=[fix("Choose for each element", _rewritten(case, site))])
    summary = say(
        "{test} is a symbolic tensor inside {tracer}, so Python cannot tell whether it is true.",
        test=test or "The condition",
        tracer=tracer(case),
    )
    function = site.function if site else None
    plain = function and isinstance(function.node, ast.FunctionDef) and not graph_decorator(function)
    converted = edits.insert_before(function, f"@{case.tf}.function") if function and plain else []
    fixes = [
        fix("Choose inside the graph", _rewritten(case, site) if site else []),
        fix("Let AutoGraph convert the function", converted),
        run_eagerly(case),
    ]
    return Finding(summary, test or site, involved(case)[:2], fixes)
