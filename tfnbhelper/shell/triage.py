"""The little that is done for every error, ours or not."""

from __future__ import annotations

import re
import sys

from tfnbhelper.evidence.introspection import (
    FRAMEWORK,
    ancestry,
    class_name,
    classes,
    package,
    read,
    scope_name,
    sequence,
    traceback_entries,
)
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText

# Errors that a rule may tie to a model, a tensor or an import, though they never entered TensorFlow.
_TIEABLE = {"AttributeError", "ImportError", "KeyError", "NameError", "TypeError", "ValueError", "IndexError"}
_OUT_OF_MEMORY = re.compile(r"(?i)out of memory|\bOOM\b|Dst tensor is not initialized")


def _packages(error: BaseException) -> list[str]:
    """Those whose code the error passed through, the one that raised it last."""
    return [str(dict.get(entry.tb_frame.f_globals, "__name__")).partition(".")[0] for entry in traceback_entries(error)]


def _first_words(error: BaseException) -> str:
    return next((part[:300] for part in sequence(read(error, "args")) if type(part) is str), "")


def is_our_refusal(error: BaseException) -> bool:
    """A mistyped `%tfnb` or an outdated fix, after which the last card is still the one to speak of."""
    return class_name(type(error)) in ("UsageError", "OutdatedFix") and _packages(error)[-1:] == ["tfnbhelper"]


def may_be_ours(error: BaseException) -> bool:
    names = ancestry(error)
    if "Exception" not in names or class_name(type(error)) == "UsageError":
        return False
    if {*map(package, classes(error)), *_packages(error)}.intersection(FRAMEWORK):
        return True
    words = _first_words(error)
    related = any(name in sys.modules or name in words for name in (*FRAMEWORK, "IPython.extensions.autoreload"))
    return related and bool(names & _TIEABLE)


def is_out_of_memory(error: BaseException) -> bool:
    return bool(ancestry(error) & {"MemoryError", "ResourceExhaustedError"}) or (
        "OpError" in ancestry(error) and bool(_OUT_OF_MEMORY.search(str(read(error, "_message"))[:20_000]))
    )


def note_stop(error: BaseException, cells: list[SourceText], cell: SourceText | None) -> SourceText | None:
    """Record where the failing cell stopped, so that its later lines are not taken to have run."""
    history = History(cells)
    stopped = None
    for entry in traceback_entries(error):
        code, line = entry.tb_frame.f_code, entry.tb_lineno
        place = history.locate(code.co_filename, line, "<module>") if scope_name(code.co_name) == "<module>" else None
        if place and not place[0].file:
            stopped, line = place
            there = [s for s in stopped.statements if s.line <= line <= s.last_line]
            if len(there) > 1 and sys.version_info >= (3, 11):
                column = list(code.co_positions())[max(entry.tb_lasti, 0) // 2][2] or 0
                there = [s for s in there if s.end >= stopped.offset(line, column)]
            stopped.stopped_at = there[0].start if there else stopped.line_start(line)
    if failed := stopped or (cell if cell and cell.scripts else None):
        failed.error = f"{class_name(type(error))}: {_first_words(error)}"
    if stopped or cell:
        return stopped or cell
    return next((u for u in reversed(cells) if "run" in u.text and any(map(history.script_of, u.statements))), None)
