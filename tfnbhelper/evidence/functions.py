"""The compiled code of the user's live functions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise
from types import CodeType, FunctionType, MethodType

from tfnbhelper.evidence.introspection import FRAMEWORK, classes, fields, members, package
from tfnbhelper.evidence.stack import Frame
from tfnbhelper.evidence.values import kind_of

_DEEPEST = 4


def codes_in(namespace: Mapping[str, object], module: str, depth: int = 0) -> Iterator[CodeType]:
    """Of its functions, and of the methods of the classes that `module` defines. Decorators are seen through."""
    for obj in list(namespace.values()) if depth < _DEEPEST else ():
        inside: Mapping[str, object] = {}
        if type(obj) is FunctionType:
            yield obj.__code__
            inside = {"": fields(obj).get("__wrapped__")}
        elif type(obj) is staticmethod or type(obj) is classmethod:
            inside = {"": obj.__func__}
        elif type(obj) is property:
            inside = {"get": obj.fget, "set": obj.fset}
        elif kind_of(obj) == "tf.function":
            inside = {"": fields(obj).get("_python_function")}
        elif type in classes(obj) and members(obj).get("__module__") == module:  # type: ignore[arg-type]
            inside = members(obj)  # type: ignore[arg-type]
        yield from codes_in(inside, module, depth + 1)


def initializers(obj: object) -> list[CodeType]:
    """The constructors that an object has from the user's classes, and their `build` if it is built."""
    names = ("__init__", "build") if fields(obj).get("built") is True else ("__init__",)
    own = [members(cls) for cls in classes(obj) if package(cls) not in (*FRAMEWORK, "builtins")]
    return [code for methods in own for code in codes_in({name: methods.get(name) for name in names}, "")]


def is_same_setting(one: object, other: object) -> bool:
    """Only plain values that cannot be changed in place can be shown to differ."""

    def is_plain(value: object) -> bool:
        return type(value) in (int, float, str, bool) or (type(value) is tuple and all(map(is_plain, value)))

    return not (is_plain(one) and is_plain(other)) or repr(one) == repr(other)


def _converted_function(frame: Frame) -> FunctionType | None:
    function = frame.locals.get("f") if frame.function == "converted_call" else None
    function = function.__func__ if type(function) is MethodType else function
    return function if type(function) is FunctionType else None


def given_to_autograph(frames: list[Frame]) -> list[CodeType]:
    return [function.__code__ for function in map(_converted_function, frames) if function]


def unconverted(frames: list[Frame]) -> list[CodeType]:
    """Those of them that it ran as they are, or mistook for another."""
    found = []
    for frame, inner in pairwise(frames):
        if function := _converted_function(frame):
            converted = frame.locals.get("converted_f")
            is_another = type(converted) is FunctionType and function.__name__ not in converted.__code__.co_name
            if is_another or inner.function in ("_call_unconverted", "_fall_back_unconverted"):
                found.append(function.__code__)
    return found
