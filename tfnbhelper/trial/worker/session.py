"""Runs cells statement by statement, as IPython would but for its magics."""

from __future__ import annotations

import ast
import builtins
import copy
import linecache
import os
import pickle
import re
import shlex
import sys
import types
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tfnbhelper.model.diagnosis import Rewrite
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.files import is_library, patched_bytes
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText, Statement
from tfnbhelper.trial.confinement.guards import Guards
from tfnbhelper.trial.samples import EagerTensor
from tfnbhelper.trial.worker.bounds import BOUNDS
from tfnbhelper.trial.worker.recorder import ENTER, INVOCATION, RECORDER, SEE
from tfnbhelper.trial.worker.watching import WATCH, watch

_LOOP = "_tfnbhelper_loop"


class _BoundLoops(ast.NodeTransformer):
    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        node.iter = ast.copy_location(ast.Call(ast.Name(_LOOP, ast.Load()), [node.iter], []), node.iter)
        return node


def _unpacked(value: Any) -> Any:
    if isinstance(value, EagerTensor):
        return sys.modules["tensorflow"].constant(value.values)
    if type(value) is dict:
        return {key: _unpacked(member) for key, member in value.items()}
    return type(value)(map(_unpacked, value)) if type(value) in (list, tuple) else value


class Session:
    def __init__(self, guards: Guards, folder: str, path: tuple[str, ...]) -> None:
        self._guards = guards
        self._modules, self._path = dict(sys.modules), list(sys.path)
        os.chdir(folder)
        sys.path[:] = [*path, *sys.path]
        sys.path_importer_cache.clear()
        sys.modules["__main__"] = main = types.ModuleType("__main__")
        self.namespace = vars(main)
        self.rewrites: tuple[Rewrite, ...] = ()
        self.watched: dict[SourceText, ast.NodeTransformer] = {}
        vars(builtins).update({_LOOP: BOUNDS.loop, WATCH: watch, "display": lambda *args, **kwargs: None})
        vars(builtins).update({SEE: RECORDER.see, ENTER: RECORDER.enter, INVOCATION: None})

    def _forget_modules(self) -> None:
        for name in [name for name in sys.modules if name not in self._modules]:
            module = sys.modules[name]
            file = vars(module).get("__file__") if type(module) is types.ModuleType else None
            if isinstance(file, str) and not is_library(file):
                del sys.modules[name]

    def close(self) -> None:
        """Forget the user's modules, for a worker that is used again."""
        self._forget_modules()
        sys.modules["__main__"], sys.path[:] = self._modules["__main__"], self._path
        linecache.clearcache()
        os.chdir(os.path.abspath(os.sep))  # Windows will not delete a folder that a process is in

    @contextmanager
    def files_rewritten(self, rewrites: Sequence[Rewrite]) -> Iterator[None]:
        self._write(rewrites)
        self._forget_modules()
        try:
            yield
        finally:
            self._write([replace(rewrite, before=rewrite.after, after=rewrite.before) for rewrite in rewrites])

    @contextmanager
    def importing_from(self, folder: str) -> Iterator[None]:
        sys.path.insert(0, folder)
        try:
            yield
        finally:
            sys.path.remove(folder)

    @staticmethod
    def _write(rewrites: Sequence[Rewrite]) -> None:
        for rewrite in (rewrite for rewrite in rewrites if rewrite.file):
            with open(rewrite.file or "", "rb") as file:
                patched = patched_bytes(file.read(), rewrite)
            with open(rewrite.file or "", "wb") as file:  # lands in the overlay
                file.write(patched)
        linecache.checkcache()

    def empty(self, forget_modules: bool = False) -> None:
        if forget_modules:
            self._forget_modules()
        for name in [name for name in self.namespace if not name.startswith("__")]:
            del self.namespace[name]

    def set(self, name: str, pickled: bytes) -> None:
        self.namespace[name] = _unpacked(pickle.loads(pickled))

    def run(self, statement: Statement, history: History, namespace: dict[str, Any] | None = None) -> None:
        if script := (history if RECORDER.recording else History(history.cells)).script_of(statement):
            self._run_script(statement, script, history)
        elif statement.magic:
            self._run_magic(statement.magic)
        else:
            filename, unit = register(statement.unit), statement.unit
            node = (
                RECORDER.instrumented(unit, statement.node, filename)
                if RECORDER.recording
                else copy.deepcopy(statement.node)
            )
            node = _BoundLoops().visit(watcher.visit(node) if (watcher := self.watched.get(statement.unit)) else node)
            module = ast.fix_missing_locations(ast.Module([node], []))
            code = compile(module, filename, "exec", dont_inherit=True)
            BOUNDS.training = (
                Dataflow(history).trains(statement) or "run" in statement.effects.calls or bool(statement.unit.file)
            )
            exec(code, self.namespace if namespace is None else namespace)

    def _run_magic(self, line: str) -> None:
        if line.startswith("%tfnb apply"):
            self._write(self.rewrites)
        elif not re.match(
            r"%(matplotlib|(re)?load_ext|autoreload|aimport|config|tensorboard|who|pwd|shapes)|.*\?$", line
        ):
            self._guards.overlay.block("it runs a shell command" if "!" in line else f"it needs {line.split()[0]}")

    def _run_script(self, statement: Statement, script: SourceText, history: History) -> None:
        shared = re.search(r"\s-i\s|runcell|current.namespace", statement.code)
        namespace = self.namespace if shared else {"__name__": "__main__"}
        namespace["__file__"] = path = script.file or ""
        words = shlex.split(statement.magic.replace("\\", "/")) if statement.magic.startswith("%run ") else []
        sys.argv = [path, *words[next((i + 1 for i, word in enumerate(words) if word.endswith("py")), len(words)) :]]
        sys.path.insert(0, os.path.dirname(path))
        for inner in script.statements:
            self.run(inner, history, namespace)
        self.namespace.update(namespace)


def register(unit: SourceText) -> str:
    """AutoGraph needs the source, and so does the diagnosis of a further fault."""
    if unit.file:
        return unit.file
    # A cell and its edited form run side by side, and AutoGraph reads a function's source only when it is called.
    filename = f"<trial-cell-{unit.index}-{zlib.crc32(unit.text.encode(errors='replace')):x}>"
    pairs = zip(unit.python_lines, unit.lines, strict=True)
    lines = [(line if line == typed else line + "  # get_ipython()") + "\n" for line, typed in pairs]
    linecache.cache[filename] = (len(unit.text), None, lines, filename)
    return filename
