"""Tells from the code alone which expressions are symbolic Keras tensors: those that come from an `Input`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from tfnbhelper.migration.program import Program
from tfnbhelper.source.effects import FUNCTIONS
from tfnbhelper.source.lineage import changers
from tfnbhelper.source.origins import callee, caller, definition, returned, step_back
from tfnbhelper.source.refs import Ref

_GIVE_NO_TENSOR = {
    *(
        "int_shape",
        "ndim",
        "dtype",
        "len",
        "print",
        "isinstance",
        "type",
        "str",
        "int",
        "format",
        "partial",
        "function",
    ),
    *(
        "keras2_function",
        "keras2_value_of",
        "keras2_add_loss",
        "keras2_exposing",
        "is_keras_tensor",
        "predict",
        "range",
    ),
}
_OF_OPERANDS = (ast.BinOp, ast.UnaryOp, ast.List, ast.Tuple, ast.Compare, ast.Starred)


def operands(ref: Ref, through: tuple[type[ast.AST], ...]) -> Iterator[Ref]:
    """What an expression is made of, below any nodes of these types. A long sum is too deep for recursion."""
    pending = [ref.node]
    while pending:
        node = pending.pop()
        if node is ref.node or isinstance(node, through):
            pending += reversed([part for part in ast.iter_child_nodes(node) if hasattr(part, "lineno")])
        else:
            yield ref.at(node)


def runs_with_real_tensors(program: Program, function: Ref) -> bool:
    """Whether Keras calls a function, as it does a loss or a layer's methods, and the user's code does not."""
    owner = function.enclosing(ast.ClassDef)
    if owner and program.library_base(owner) and function.defined_name != "__init__":
        return True
    return isinstance(function.node, ast.Lambda) or not caller(replace(function, via=()))


def is_captured(program: Program, ref: Ref) -> bool:
    """A symbolic tensor that such a function takes from outside."""
    function = ref.function
    if not function or ref.is_store or not (ref.name or (ref.is_on_self and not ref.is_call)):
        return False
    found = definition(ref) if ref.name else None
    source = found.target if found else step_back(ref)
    return (
        bool(source and not function.contains(source))
        and runs_with_real_tensors(program, function)
        and _comes_from_input(program, ref)
    )


def is_symbolic(program: Program, ref: Ref | None) -> bool:
    if not ref or not program.mentions("Input", "input", "inputs", "output", "outputs"):
        return False
    return _comes_from_input(program, ref) and not is_captured(program, ref)


def _comes_from_input(program: Program, ref: Ref) -> bool:
    known: dict[object, bool] = program.history.remembered(dict, "symbolic")
    if not known:  # in the order of the code, so that a long chain of layers is no deep recursion
        known[None] = False
        for assignment in program.of_type(ast.Assign):
            is_symbolic(program, assignment.value)
    if ref.key not in known:
        known[ref.key] = False
        known[ref.key] = _derived(program, ref)
    return known[ref.key]


def _derived(program: Program, ref: Ref) -> bool:
    node = ref.node
    if isinstance(node, ast.Name):
        found = definition(ref)
        if not found:
            return False
        sources = [
            found.value,
            *(arg for change in changers(ref) for call in change.calls("append") for arg in call.args),
        ]
        earlier = definition(found.target) if isinstance(found.target.parent.node, ast.AugAssign) else None
        return any(is_symbolic(program, source) for source in (*sources, earlier.value if earlier else None))
    if isinstance(node, ast.Call):
        return _gives_symbolic(program, ref)
    if isinstance(node, ast.Attribute):
        if node.attr in ("input", "inputs", "output", "outputs") and not step_back(ref):
            kind = program.kind(ref.receiver)
            return kind in ("model", "layer") or (not kind and node.attr == "output" and "layer" in ref.text)
        return is_symbolic(program, step_back(ref))
    if isinstance(node, _OF_OPERANDS):
        return any(is_symbolic(program, part) for part in operands(ref, _OF_OPERANDS))
    return (
        is_symbolic(program, ref.child("elt") or ref.value)
        if isinstance(node, (ast.ListComp, ast.Subscript))
        else False
    )


def _gives_symbolic(program: Program, call: Ref) -> bool:
    word = call.last_identifier
    if word == "Input":
        return program.canonical(call).startswith("keras.")
    own = callee(call)
    if own and isinstance(own.node, FUNCTIONS) and word not in _GIVE_NO_TENSOR:
        return any(is_symbolic(program, result) for result in returned(own))
    is_constructor = word[:1].isupper() and not call.func.is_call
    if is_constructor or word in _GIVE_NO_TENSOR:
        return False
    return any(is_symbolic(program, given) for given in call.arguments)
