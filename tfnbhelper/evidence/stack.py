"""The frames of a failure, with those that TensorFlow and Keras filtered out of the traceback."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import dropwhile, islice, takewhile
from traceback import walk_stack
from types import CodeType, FrameType, TracebackType
from typing import Any

from tfnbhelper._walks import first_of
from tfnbhelper.evidence.introspection import FRAMEWORK, KERAS, read, scope_name, traceback_entries
from tfnbhelper.evidence.values import Value

_LONGEST_CHAIN = 12
_MOST_FRAMES = 300
# TensorFlow and Keras are told by their own layout, wherever they are installed.
FRAMEWORK_FILE = r"(?<![^\\/])(?=tensorflow[\\/]+python[\\/]|(?:tf_)?keras[\\/]+(?:engine|src[\\/]+\w+)[\\/])"
_MODULE = re.compile(rf"(?:(?:(?:site|dist)-packages|/tensorflow-[\d.]+/python[\d.]+)[\\/]+|{FRAMEWORK_FILE})(.*)\.py")
IsUser = Callable[[str, int, str], bool]


@dataclass(eq=False)
class Frame:
    """`end` is the lines further down, and the column, at which the failing expression ends."""

    filename: str
    line: int
    function: str
    module: str = ""
    user: bool = False
    column: int | None = None
    end: tuple[int, int] | None = None
    locals: Mapping[str, Any] = field(default_factory=dict, repr=False)
    globals: Mapping[str, Any] = field(default_factory=dict, repr=False)
    parameters: tuple[str, ...] = ()
    instruction: tuple[CodeType, int] | None = field(default=None, repr=False)  # its code, and the offset in that

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def in_framework(self) -> bool:
        return not self.user and self.package in FRAMEWORK

    @property
    def in_keras(self) -> bool:
        return not self.user and (self.package in KERAS or self.module.startswith("tensorflow.python.keras"))

    @property
    def owner(self) -> Any:
        """The `self` of a method of TensorFlow's or Keras's."""
        return self.locals.get("self") if self.in_framework else None

    def value(self, name: str) -> Value | None:
        return Value.of(self.locals[name]) if name in self.locals else None


def module_of(filename: str) -> str:
    """The library's module that a file is, for a frame of which only the place is known."""
    found = _MODULE.search(filename)
    return re.sub(r"[\\/]+", ".", found[1]) if found else ""


def exception_chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while len(chain) < _LONGEST_CHAIN:
        earlier = first_of(read(chain[-1], link) for link in ("__cause__", "__context__"))
        if earlier is None or any(earlier is seen for seen in chain):
            break
        chain.append(earlier)
    return chain


def _whole_stack(entries: list[TracebackType]) -> list[FrameType]:
    """Filtering drops traceback entries, but each frame still knows its caller."""
    seen: dict[FrameType, None] = {}
    for entry in entries:
        outwards = (frame for frame, _ in walk_stack(entry.tb_frame))
        callers = list(takewhile(lambda frame: frame not in seen, outwards))
        seen.update(dict.fromkeys(reversed(callers)))
    frames = list(seen)
    del frames[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2]
    return frames


def running_code(error: BaseException) -> list[CodeType]:
    return [frame.f_code for link in exception_chain(error) for frame in _whole_stack(traceback_entries(link))]


def failure_stack(error: BaseException, is_user: IsUser) -> list[Frame]:
    """The frames from the user's outermost one to the place where the error was first raised."""
    chain = [traceback_entries(link) for link in exception_chain(error)]
    places = {entry.tb_frame: entry for entries in reversed(chain) for entry in entries}
    outermost = chain[0][0].tb_frame if chain[0] else None
    best = _below(outermost, _whole_stack(chain[0]))
    described = _describe(best, places, is_user)
    for entries in chain[1:]:
        if not any(frame.in_framework for frame in described):
            break  # the earlier error is the user's own affair
        other = _whole_stack(entries)
        # A replica's thread has a stack of its own.
        other = _below(outermost, other) if outermost in other else [f for f in best if f not in other] + other
        candidate = _describe(other, places, is_user)
        # TensorFlow also chains attempts that it gave up on, such as the reflected operator.
        gained = _count_user(candidate) - _count_user(described)
        if gained > 0 or (gained == 0 and _continues(best, other)):
            best, described = other, candidate
    return list(dropwhile(lambda frame: not frame.user, described)) or described


def _below(outermost: FrameType | None, stack: list[FrameType]) -> list[FrameType]:
    """The shell's own frames are still running, and reading their locals would keep those alive."""
    return stack[stack.index(outermost) :] if outermost in stack else stack


def _count_user(frames: list[Frame]) -> int:
    return sum(frame.user for frame in frames)


def _continues(stack: list[FrameType], other: list[FrameType]) -> bool:
    """Whether `other` goes on from where `stack` caught it and raised again."""
    while stack and stack[-1] not in other and stack[-1].f_code.co_name in ("error_handler", "reraise"):
        stack = stack[:-1]
    return bool(stack) and stack[-1] in other and len(other) > len(stack)


def _describe(stack: list[FrameType], places: dict[FrameType, TracebackType], is_user: IsUser) -> list[Frame]:
    frames: list[Frame] = []
    source_map: dict[Any, Any] = {}
    for raw in stack:
        code = raw.f_code
        entry = places.get(raw)
        line = (entry.tb_lineno if entry else raw.f_lineno) or 0
        module = dict.get(raw.f_globals, "__name__")
        scope = raw.f_locals
        frame = Frame(code.co_filename, line, scope_name(code.co_name), module if type(module) is str else "")
        frame.locals = scope if type(scope).__name__ in ("dict", "FrameLocalsProxy") else {}
        frame.globals, frame.parameters = raw.f_globals, code.co_varnames[: code.co_argcount]
        if code.co_name == "converted_call":
            source_map.update(read(frame.locals.get("converted_f"), "ag_source_map") or {})
        generated = "__autograph_generated_file" in code.co_filename
        if generated and not _map_back(frame, source_map, frames):
            continue
        frame.user = is_user(frame.filename, frame.line, frame.function)
        if frame.user and not generated:
            _find_expression(frame, raw, entry)
        frames.append(frame)
    return frames


def _map_back(frame: Frame, source_map: dict[Any, Any], outer: list[Frame]) -> bool:
    """Turn a frame of AutoGraph's generated code into one of the user's function."""
    origin = source_map.get((frame.filename, frame.line))
    if origin is None:
        return False
    nested = not frame.function.startswith("tf__")
    frame.filename, frame.line = origin.loc.filename, origin.loc.lineno
    frame.function = origin.function_name or "<lambda>"
    if nested:  # the body of a loop or a branch: one frame with the function around it
        for index in reversed(range(len(outer))):
            if (outer[index].filename, outer[index].function) == (frame.filename, frame.function):
                frame.locals = {**outer.pop(index).locals, **frame.locals}
                break
    return True


def _find_expression(frame: Frame, raw: FrameType, entry: TracebackType | None) -> None:
    offset = max(entry.tb_lasti if entry else raw.f_lasti, 0)
    frame.instruction = (raw.f_code, offset)
    if sys.version_info >= (3, 11):
        line, end_line, column, end_column = next(islice(raw.f_code.co_positions(), offset // 2, None))
    else:
        import executing

        place = vars(executing.Source.executing(entry or raw).node or frame)
        line, end_line, column, end_column = map(place.get, ("lineno", "end_lineno", "col_offset", "end_col_offset"))
    if line and end_line and end_column is not None:
        frame.column, frame.end = column, (end_line - frame.line, end_column)
