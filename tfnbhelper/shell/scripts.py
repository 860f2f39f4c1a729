"""Notes the text of each script as it is run, since the file may be edited later, or differ from Spyder's editor."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

Note = Callable[[str, str | None], None]  # a path, and its text where that is not the file's
_RUNNERS = ("safe_execfile", "safe_execfile_ipy", "add_namespace_manager")  # IPython's, and Spyder's


class ScriptWatch:
    def __init__(self, shell: Any, note: Note) -> None:
        self._shell = shell
        self._note: Note | None = note
        self._own = {name: vars(shell).get(name) for name in _RUNNERS if hasattr(shell, name)}
        self._wrappers = {name: partial(self._run, getattr(shell, name)) for name in self._own}
        vars(shell).update(self._wrappers)

    def _run(self, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True  # noqa: F841
        if self._note and args:
            with suppress(Exception):  # the script must run whatever becomes of our note
                path = os.path.expanduser(getattr(args[0], "filename", args[0]))
                self._note(path, getattr(args[0], "_file_code", None))
        return original(*args, **kwargs)

    def remove(self) -> None:
        """A wrapper that another tool has wrapped stays, and only passes calls on."""
        self._note = None
        for name, wrapper in self._wrappers.items():
            if vars(self._shell).get(name) is wrapper:
                del vars(self._shell)[name]
                if self._own[name]:
                    vars(self._shell)[name] = self._own[name]
