"""The names under which the user's files are imported."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tfnbhelper.source.files import identity
from tfnbhelper.source.units import SourceText


def module_name(unit: SourceText) -> str | None:
    """The name under which a file is imported."""
    file = Path(unit.file or "")
    stem = file.parent.name if file.stem == "__init__" else file.stem
    for name, module in list(sys.modules.items()):
        if name.rpartition(".")[2].lower() == stem.lower() and type(module) is type(sys):
            path = vars(module).get("__file__")
            if isinstance(path, str) and identity(path) == identity(unit.file or ""):
                return name
    return None


def modules_behind(
    units: Iterable[SourceText], find: Callable[[str], SourceText | None]
) -> Iterator[tuple[str, SourceText]]:
    """The user's modules that some texts import at any remove, each with its name."""
    pending = list(units)
    seen = set[str]()
    while pending:
        for name in sorted(imported_modules(pending.pop().tree) - seen):
            seen.add(name)
            if module := find(name):
                pending.append(module)
                yield name, module


def imported_modules(node: ast.AST) -> set[str]:
    """Every module that the imports under `node` may name."""
    names: set[str] = set()
    for inner in ast.walk(node):
        if isinstance(inner, ast.Import):
            names |= {alias.name for alias in inner.names}
        elif isinstance(inner, ast.ImportFrom) and inner.module:
            names |= {inner.module, *(f"{inner.module}.{alias.name}" for alias in inner.names)}
    return names
