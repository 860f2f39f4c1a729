"""Where the system cannot confine a trial, only code that is known to be harmless or patched runs unasked."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from tfnbhelper.library.packages import CONFINABLE
from tfnbhelper.source.history import History
from tfnbhelper.source.modules import imported_modules
from tfnbhelper.source.units import Statement
from tfnbhelper.trial.confinement import landlock, seccomp

# Parts of those packages that work in compiled code, and ways of calling what the source does not name.
_UNKNOWN_WORDS = {
    *("raw_ops", "profiler", "lite", "mlir", "tpu", "service", "Server", "ServerDef", "cluster_resolver", "rpc"),
    *("coordinator", "ctypeslib", "python", "MultiWorkerMirroredStrategy", "ParameterServerStrategy"),
    *("load_op_library", "load_library", "FileWriter", "Saver", "estimator", "SqlDataset", "enable_dump_debug_info"),
    *("create_db_writer", "profile_batch", "export", "mkfifo", "mknod", "h5f", "h5d", "h5p", "mmwrite", "to_parquet"),
    *("to_feather", "to_hdf", "to_orc", "to_sql", "to_clipboard", "HDFStore", "ExcelWriter", "load_extension"),
}
_DYNAMIC = frozenset({"eval", "exec", "getattr", "__import__", "vars", "globals"})


def system_confines() -> bool:
    """Whether compiled code too can be kept from the user's files and from every socket."""
    return landlock.blocks_all_writes() and seccomp.is_available()


def unvetted(history: History, statements: Iterable[Statement]) -> str:
    """The first thing in the code, or in the user's files that it uses, that may get past the patches."""
    pending = list(statements)
    seen = set(pending)
    while pending:
        statement = pending.pop()
        files = [history.script_of(statement)]
        for module in sorted(imported_modules(statement.node)):
            files.append(own := history.module(module))
            root = module.partition(".")[0]
            if not own and root not in CONFINABLE and not history.module(root):
                return root
            if word := next((part for part in module.split(".") if part in _UNKNOWN_WORDS), None):
                return word
        if word := next(filter(None, map(_doubtful, ast.walk(statement.node))), None):
            return word
        inner = {s for unit in files if unit for s in unit.statements} - seen
        seen |= inner
        pending += inner
    return ""


def _doubtful(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute) and node.attr in _UNKNOWN_WORDS:
        return node.attr
    if isinstance(node, ast.keyword) and node.arg in _UNKNOWN_WORDS:
        return str(node.arg)
    if isinstance(node, ast.Name) and node.id in _DYNAMIC:
        return node.id
    if isinstance(node, ast.ImportFrom) and node.level:
        return "a relative import"
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "import_module":
        return "" if isinstance(next(iter(node.args), None), ast.Constant) else "import_module"
    remote = isinstance(node, ast.Constant) and re.match(r"(?!file)[a-z0-9]+://", str(node.value))
    return remote.group() if remote else ""
