"""Which function a call calls, and what it gives each parameter.

A name has one of these forms:

    keras.layers.Conv2D   imported, under whatever alias or spelling
    builtins.len          built in
    .fit                  a method or attribute of a value
    .__call__             a value that is called, such as a layer or a model
    own:train             a function or class of the user's
    train                 a name whose origin the code does not show
"""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterable
from functools import cache
from itertools import accumulate

from tfnbhelper._walks import first_of
from tfnbhelper.library.names import canonical, last_part, positional_parameters, usual_meaning
from tfnbhelper.source.effects import DEFINITIONS, root_name
from tfnbhelper.source.origins import callee, definition, imported_name, initializer, parameters_for, resolve
from tfnbhelper.source.refs import Ref

_OWN = "own:"
_CALLED_VALUE = ".__call__"
# What other functions, or other versions, call the same parameter.
_SYNONYMS = {
    "y_true": "labels",
    "y_pred": "logits",
    "shape": "newshape",
    "num_classes": "depth",
    "seed": "random_state",
    "size": "dsize",
    "map_func": "predicate",
    "x": "X",
}


def name_of(ref: Ref | None) -> str:
    """The name of what a call calls, or of what a dotted name stands for. Empty for anything else."""
    return ref.history.remembered(_name_of, ref.key, ref) if ref else ""


def _name_of(ref: Ref) -> str:
    named = ref.func
    imported = imported_name(named)
    if imported and not any(map(ref.history.module, accumulate(imported.split("."), "{}.{}".format))):
        return canonical(imported)
    root = root_name(named.node)
    if root and not definition(named, root) and (guess := _without_import(named)):
        return guess
    if isinstance(named.node, ast.Attribute):
        is_in_own_module = imported and ref.history.module(imported_name(named.owner))
        return (_OWN if is_in_own_module else ".") + named.word
    if named.name and isinstance((made := resolve(named)).node, (*DEFINITIONS, ast.Lambda)):
        return _OWN + (made.defined_name or named.word)
    return _CALLED_VALUE if ref.is_call else ""


def short_name(ref: Ref | None) -> str:
    """The last word of the name, for sentences and tables. A value that is called goes by its variable."""
    name = name_of(ref)
    if ref and name in ("", _CALLED_VALUE):
        return ref.word
    return last_part(name.removeprefix(_OWN))


def package_of(ref: Ref | None) -> str:
    """Such as "numpy", or "keras" for `tf.keras`. Empty for a method, a built-in and the user's own."""
    package, dot, _ = name_of(ref).partition(".")
    return package if dot and package != "builtins" else ""


@cache
def _pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    patterns = []
    for name in map(canonical, names):
        start = "" if name.startswith((".", "numpy.", "keras.", "tensorflow.")) else r"(.*\.)?"
        pattern = re.escape(name).replace(r"\*", r"\w*")
        patterns.append(start + pattern + (r"[\w.]*" if name.endswith(".*") else ""))
    return re.compile("|".join(patterns) or "(?!)")


def is_named(ref: Ref | None, *names: str) -> bool:
    """Whether the name ends in one of `names`, which may hold `*`: "Dense", "layers.Conv*", "numpy.*", ".fit"."""
    return bool(_pattern(names).fullmatch(name_of(ref)))


def is_call(ref: Ref | None, *names: str) -> bool:
    return ref is not None and ref.is_call and is_named(ref, *names)


def calls_among(refs: Iterable[Ref], *names: str) -> list[Ref]:
    """All of them, if no name is given."""
    return [ref for ref in refs if ref.is_call and (not names or is_named(ref, *names))]


def calls_in(ref: Ref, *names: str) -> list[Ref]:
    """The calls of these names under a node, operands first."""
    return calls_among(ref.walk(ast.Call), *names)


def is_method(call: Ref | None) -> bool:
    """`x.reshape(...)` is, and `np.reshape(...)` is not."""
    return bool(call and call.receiver) and is_call(call, ".*")


def _without_import(named: Ref) -> str | None:
    if named.name in vars(builtins):
        return f"builtins.{named.name}"
    is_dotted = re.fullmatch(r"[\w.]+", named.text)
    return is_dotted and canonical(usual_meaning(named.text)) or named.name


def _parameters(call: Ref) -> tuple[str, ...]:
    if own := callee(call):
        function = initializer(own)
        return parameters_for(function) if function else ()
    name = name_of(call)
    known = positional_parameters(name)
    if known or not name.startswith("."):
        return known
    made = resolve(call.func)
    if is_named(made, "losses.*", "metrics.*"):
        return ("y_true", "y_pred", "sample_weight")
    if is_call(made, "LSTM", "GRU", "*RNN", "ConvLSTM*", "Bidirectional"):
        return ("inputs", "initial_state")
    return ("inputs", "training", "mask") if name == _CALLED_VALUE or made.is_call else ()


def bind(call: Ref | None) -> dict[str, Ref]:
    """The arguments by the names of their parameters. Positional ones are left out where those are not known."""
    return call.bound(_parameters(call)) if call and call.is_call else {}


def argument(call: Ref | None, *names: str) -> Ref | None:
    """What a call gives the first of these parameters that it gives anything."""
    given = bind(call)
    return first_of(given[key] for name in names for key in (name, _SYNONYMS.get(name)) if key in given)


def first_argument(call: Ref | None) -> Ref | None:
    """What a call gives its first parameter, whatever that is called."""
    if not call or not call.is_call:
        return None
    return first_of(call.placed) or argument(call, *_parameters(call)[:1])


def operand(call: Ref | None) -> Ref | None:
    """The `x` of `x.reshape(...)` and of `np.reshape(x, ...)`."""
    return call.receiver if call and is_method(call) else first_argument(call)


def is_class(ref: Ref | None) -> bool:
    """By its capital letter. Of a call, whether it makes an object."""
    return short_name(ref)[:1].isupper()


def is_of_framework(ref: Ref | None) -> bool:
    return package_of(ref) in ("tensorflow", "keras")
