"""Rewrites the user's code so that running it fills a Recording. No frame is added, and no position changes."""

from __future__ import annotations

import ast
import copy
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from tfnbhelper.evidence.values import Value, kind_of
from tfnbhelper.model.diagnosis import Shape
from tfnbhelper.provenance.recording import UNFINISHED, Event, Invocation, Recording
from tfnbhelper.source.effects import GROWING
from tfnbhelper.source.files import is_library
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText

SEE, ENTER, INVOCATION = "_tfnbhelper_see", "_tfnbhelper_enter", "_tfnbhelper_invocation"
_WATCHED = (
    *(ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.UnaryOp, ast.IfExp, ast.BoolOp),
    *(ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.ListComp),
)
_TAKE_PLAIN_NUMBERS = (ast.BinOp, ast.AugAssign, ast.Compare, ast.Slice, ast.Subscript)
# These only keep a value and hand it back, so an integer's identity must get through them.
_HOLDERS = re.compile(r"(builtins\.(?!type$)|(functools|collections|dataclasses|argparse|types|copy)\.).*")
_CHANGING = GROWING | {"compile", "build"}
_MOST_PASSES = 200
_MOST_MEMBERS = 64
_BYTES_OF_A_PASS = 1 << 20

# An integer with an identity of its own. Keras tells integers by the name of their class.
_Size: Any = type("int", (int,), {"__reduce__": lambda size: (int, (int(size),)), "__deepcopy__": lambda size, _: size})


@dataclass
class _Place:
    unit: SourceText
    node: ast.AST
    parent: ast.AST | None


def _plain(value: Any, node: ast.AST | None = None) -> Any:
    """A list or a dict is copied only where it is spelled out, since other code may hold any other."""
    if type(value) is _Size:
        return int(value)
    if type(value) is dict and isinstance(node, ast.Dict):
        return {key: _plain(member) for key, member in value.items()}
    is_own = type(value) is tuple or (type(value) is list and isinstance(node, ast.List))
    if is_own and len(value) <= _MOST_MEMBERS and any(type(member) in (_Size, tuple) for member in value):
        return type(value)(map(_plain, value))
    return value


class _Instrumenter(ast.NodeTransformer):
    def __init__(self, number: dict[ast.AST, int]) -> None:
        self._number, self._in_lambda = number, False

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, (ast.JoinedStr, ast.pattern, ast.arg)) or _is_docstring(node):
            return node
        outer = self._in_lambda  # AutoGraph cannot convert a lambda that closes over our variable
        self._in_lambda = isinstance(node, ast.Lambda) or (outer and not isinstance(node, ast.FunctionDef))
        annotation = vars(node).get("annotation")
        self.generic_visit(node)
        self._in_lambda = outer
        if annotation:
            vars(node)["annotation"] = annotation
        if isinstance(node, ast.FunctionDef):
            entering = ast.parse(f"{INVOCATION} = {ENTER}({self._number[node]})").body[0]
            for part in ast.walk(entering):
                ast.copy_location(part, node.body[0])
            node.body.insert(_is_docstring(node.body[0]), entering)
        if not _is_watched(node):
            return node
        invocation = ast.Constant(None) if self._in_lambda else ast.Name(INVOCATION, ast.Load())
        return passed_through(SEE, node, invocation, ast.Constant(self._number[node]))


def passed_through(function: str, node: Any, *first_arguments: ast.expr) -> ast.Call:
    """A call that takes the place of an expression, and gives its value on."""
    return ast.copy_location(ast.Call(ast.Name(function, ast.Load()), [*first_arguments, node], []), node)


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_watched(node: ast.AST) -> bool:
    is_index = isinstance(node, ast.Tuple) and any(isinstance(item, ast.Slice) for item in node.elts)
    return isinstance(node, _WATCHED) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and not is_index


def _first_shape(nest: object) -> Shape | None:
    return next((leaf.shape for leaf in Value.of(nest).leaves), None)


class Recorder:
    def __init__(self) -> None:
        self.recording: Recording | None = None
        self.listener: Callable[[Event], None] | None = None
        self._history = History([])
        self._converts = True  # whether AutoGraph may rewrite the user's functions, which then go unwatched
        self._places: list[_Place] = []
        self._passes: Counter[int] = Counter()
        self._threads = threading.local()
        self._files: set[str] = set()

    @contextmanager
    def recording_of(self, history: History, converts: bool) -> Iterator[None]:
        """Afterwards the history answers from the recording."""
        history.witnessed_by(None)
        self.recording = Recording(history)
        self._history = history
        self._converts = converts
        self._passes = Counter()
        self._threads = threading.local()
        try:
            yield
        finally:
            history.witnessed_by(self.recording)
            self.recording = self.listener = None

    def on_autograph_check(self, is_unsupported: Any, function: object) -> Any:
        return not self._converts or is_unsupported(function)

    def on_import(self, get_code: Any, loader: Any, name: str) -> Any:
        unit = self._history.file(loader.path)
        if not unit or not unit.statements:
            return get_code(loader, name)
        tree: Any = ast.fix_missing_locations(self.instrumented(unit, unit.tree, loader.path))
        return compile(tree, loader.path, "exec", dont_inherit=True)

    def on_layer_call(self, call: Any, layer: Any, /, *args: Any, **kwargs: Any) -> Any:
        recording = self.recording
        takes = _first_shape([args, kwargs])
        assert recording
        recording.note_layer_use(layer, takes, None)
        result = call(layer, *args, **kwargs)
        recording.note_layer_use(layer, takes, _first_shape(result))
        return result

    def count_afresh(self) -> None:
        self._passes.clear()

    def instrumented(self, unit: SourceText, node: ast.AST, filename: str) -> Any:
        """A copy of a statement or a module that reports to this recorder."""
        twin = copy.deepcopy(node)
        number = {}
        for original, copied in zip(ast.walk(node), ast.walk(twin), strict=True):
            number[copied] = len(self._places)
            self._places.append(_Place(unit, original, unit.parents.get(original)))
        self._files.add(filename)
        return _Instrumenter(number).visit(twin)

    @property
    def _pending(self) -> list[tuple[Event, object]]:
        """The calls that have begun and not ended, each with what it calls."""
        return vars(self._threads).setdefault("calls", [])  # type: ignore[no-any-return]

    def enter(self, index: int) -> Invocation | None:
        if not self.recording:
            return None
        caller = sys._getframe(1).f_back
        direct = self._pending and caller and caller.f_code.co_filename in self._files
        call = self._pending[-1][0] if direct else None
        if call:
            call.moment = self.recording.moment  # its arguments are evaluated by now
        return Invocation(self._places[index].node, call)

    def see(self, invocation: Invocation | None, index: int, value: Any) -> Any:
        recording, place = self.recording, self._places[index]
        if not recording or self._passes[index] > _MOST_PASSES:
            return value
        self._passes[index] += 1 + (value.nbytes // _BYTES_OF_A_PASS if type(value).__name__ == "ndarray" else 0)
        if type(value) is int:
            value = _Size(value)
        elif type(value) is str and isinstance(place.node, ast.Constant):
            value = (value + ".")[:-1]
        event = recording.note(place.unit, place.node, value, invocation)
        if self.listener:
            self.listener(event)
        if isinstance(place.node, ast.Call):
            self._call_ended(recording, place.node, event)
        if isinstance(place.parent, ast.Call) and place.parent.func is place.node:
            self._pending.append((Event(place.unit, place.parent, event.moment, UNFINISHED, invocation), value))
        return _plain(value, place.node) if self._needs_plain_number(place) else value

    def _call_ended(self, recording: Recording, call: ast.Call, event: Event) -> None:
        pending = self._pending
        begun = next((i for i in reversed(range(len(pending))) if pending[i][0].node is call), len(pending))
        for _, called in pending[begun : begun + 1]:
            if kind_of(called) in ("layer", "model"):
                recording.note_application(called, event)
        del pending[begun:]
        if isinstance(call.func, ast.Attribute) and call.func.attr in _CHANGING:
            if receiver := recording.latest(call.func.value):
                recording.note_change(receiver.value, event)

    def _needs_plain_number(self, place: _Place) -> bool:
        """A library may treat a subclass of int otherwise: NumPy takes it for int64, and Keras may refuse it."""
        if not isinstance(place.parent, (ast.Call, ast.keyword, ast.Starred)) or not self._pending:
            return isinstance(place.parent, _TAKE_PLAIN_NUMBERS)
        called = self._pending[-1][1]
        owner = getattr(called, "__self__", None)
        maker = called if owner is None or type(owner) is ModuleType else type(owner)
        module = getattr(maker, "__module__", None) or type(maker).__module__
        file = getattr(sys.modules.get(module), "__file__", None)
        is_users = module not in sys.builtin_module_names and not (file and is_library(file))
        return not is_users and not _HOLDERS.fullmatch(f"{module}.{getattr(maker, '__name__', '')}")


RECORDER = Recorder()
