"""Runs cells statement by statement, as IPython would but for its magics."""

from __future__ import annotations

import ast
import builtins
import copy
import importlib
import linecache
import os
import re
import shlex
import sys
import types
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfnbhelper.cells.revision import Revision
from tfnbhelper.model.diagnosis import Rewrite
from tfnbhelper.model.message import say
from tfnbhelper.source.dataflow import Dataflow
from tfnbhelper.source.files import is_library, patched_bytes, read_source
from tfnbhelper.source.history import History, shares_namespace
from tfnbhelper.source.modules import modules_to_reload, reload_in_place, reload_modules
from tfnbhelper.source.sections import statements_run_by
from tfnbhelper.source.units import SourceText, Statement
from tfnbhelper.trial.confinement.overlay import Overlay
from tfnbhelper.trial.worker.bounds import BOUNDS
from tfnbhelper.trial.worker.probes import PROBES, probe
from tfnbhelper.trial.worker.recorder import ENTER, INVOCATION, RECORDER, SEE, passed_through

_LOOP = "_tfnbhelper_loop"


class Stop(NamedTuple):
    statement: Statement
    error: BaseException
    left: int = 0  # of a script: the statements after the one that failed


class _LoopsAndProbes(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node, ast.For):
            node.iter = passed_through(_LOOP, node.iter)
        numbers: Any = tuple(getattr(node, PROBES, ()))
        return passed_through(PROBES, node, ast.Constant(numbers)) if numbers else node


class Session:
    def __init__(self, overlay: Overlay, folder: str, path: list[str]) -> None:
        self.overlay = overlay
        self._modules = dict(sys.modules)
        self._path = list(sys.path)
        self._left = 0
        os.chdir(folder)
        sys.path[:] = [*path, *sys.path]
        sys.path_importer_cache.clear()
        sys.modules["__main__"] = main = types.ModuleType("__main__")
        self.namespace = vars(main)
        self.rewrites: Sequence[Rewrite] = ()  # what `%tfnb apply` writes
        self.reloads_in_place = False
        self.passes_errors = self.has_passed_an_error = False  # of a script's statements
        vars(builtins).update({_LOOP: BOUNDS.loop, PROBES: probe, "display": lambda *args, **kwargs: None})
        vars(builtins).update({SEE: RECORDER.see, ENTER: RECORDER.enter, INVOCATION: None})

    def empty(self) -> None:
        """Forget the user's variables and modules."""
        for name in [name for name in self.namespace if not name.startswith("__")]:
            del self.namespace[name]
        for name in sys.modules.keys() - self._modules.keys():
            module = sys.modules[name]
            file = vars(module).get("__file__") if type(module) is types.ModuleType else None
            if isinstance(file, str) and not is_library(file):
                del sys.modules[name]

    def close(self) -> None:
        """For a worker that is used again."""
        self.empty()
        sys.modules["__main__"], sys.path[:] = self._modules["__main__"], self._path
        linecache.clearcache()
        os.chdir(os.path.abspath(os.sep))  # Windows will not delete a folder that a process is in

    def run(self, statement: Statement, history: History) -> Stop | None:
        self._left = 0
        try:
            self._run(statement, history, self.namespace)
        except BaseException as error:
            return Stop(statement, error, self._left)
        return None

    def _run(self, statement: Statement, history: History, namespace: dict[str, Any]) -> None:
        if script := history.script_of(statement):
            edited = history.edited if isinstance(history, Revision) else {}
            self._run_script(statement, edited.get(script, script), history)
        elif statement.magic:
            self._run_magic(statement.magic, history)
        else:
            filename = register(statement.unit)
            if RECORDER.recording:
                node = RECORDER.instrumented(statement.unit, statement.node, filename)
            else:
                node = copy.deepcopy(statement.node)
            module: Any = ast.fix_missing_locations(_LoopsAndProbes().visit(ast.Module([node], [])))
            may_train = "run" in statement.effects.calls or bool(statement.unit.file)
            BOUNDS.training = may_train or Dataflow(history).trains(statement)
            exec(compile(module, filename, "exec", dont_inherit=True), namespace)

    def _run_magic(self, line: str, history: History) -> None:
        if line.startswith("%tfnb apply"):
            rewrite_files(self.rewrites)
            modules = modules_to_reload(history, [rewrite.file for rewrite in self.rewrites if rewrite.file])
            reload_modules(modules, _as_autoreload_does if self.reloads_in_place else importlib.reload)
        elif re.match(
            r"%(%time|%capture|matplotlib|(re)?load_ext|autoreload|aimport|config|tensorboard|who|pwd|shapes)|.*\?$",
            line,
        ):
            return
        elif "!" in line:
            self.overlay.block(say("it runs a shell command"))
        else:
            self.overlay.block(say("it needs {magic}", magic=line.split()[0]))

    def _run_script(self, statement: Statement, script: SourceText, history: History) -> None:
        namespace = self.namespace if shares_namespace(statement) else {"__name__": "__main__"}
        namespace["__file__"] = path = script.file or ""
        words = shlex.split(statement.magic.replace("\\", "/")) if statement.magic.startswith("%run ") else []
        sys.argv = [path, *words[next((i + 1 for i, word in enumerate(words) if word.endswith("py")), len(words)) :]]
        sys.path.insert(0, os.path.dirname(path))
        statements = statements_run_by(statement, script)
        try:
            for done, inner in enumerate(statements, start=1):
                self._left = len(statements) - done
                try:
                    self._run(inner, history, namespace)
                except Exception:
                    if not self.passes_errors:
                        raise
                    self.has_passed_an_error = True
        finally:
            self.namespace.update(namespace)


def _as_autoreload_does(module: types.ModuleType) -> None:
    reload_in_place(module, importlib.import_module("IPython.extensions.autoreload"), {})


def rewrite_files(rewrites: Sequence[Rewrite]) -> None:
    for rewrite in rewrites:
        if rewrite.file and read_source(rewrite.file) == rewrite.before:  # a script runs from its text anyway
            with open(rewrite.file, "rb") as file:
                patched = patched_bytes(file.read(), rewrite)
            with open(rewrite.file, "wb") as file:  # lands in the overlay
                file.write(patched)
    linecache.checkcache()


def register(unit: SourceText) -> str:
    """AutoGraph needs the source, and so does the diagnosis of a further fault."""
    # A cell and its edited form run side by side, and AutoGraph reads a function's source only when it is called.
    filename = unit.file or f"<trial-cell-{unit.index}-{zlib.crc32(unit.text.encode(errors='replace')):x}>"
    pairs = zip(unit.python_lines, unit.lines, strict=True)
    lines = [(line if line == typed else line + "  # get_ipython()") + "\n" for line, typed in pairs]
    linecache.cache[filename] = (len(unit.text), None, lines, filename)
    return filename
