"""Puts cards where the user will see them, in a notebook or on a console."""

from __future__ import annotations

import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tfnbhelper.diagnosis import Diagnosis
from tfnbhelper.display.text import Pen, encodable, text_card

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def is_notebook(shell: Any) -> bool:
    return hasattr(shell, "kernel") and not type(shell).__module__.startswith("spyder_kernels")


def has_front_end(shell: Any) -> bool:
    """False under nbconvert and the like, where nobody is watching."""
    return bool(getattr(getattr(shell, "kernel", None), "_allow_stdin", True))


def console_pen(shell: Any) -> Pen:
    colours = str(getattr(shell, "colors", "nocolor")).lower() != "nocolor"
    capable = hasattr(shell, "kernel") or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")
    wanted = colours and capable and not os.environ.get("NO_COLOR")
    return Pen(wanted, min(shutil.get_terminal_size((88, 24)).columns - 1, 100))


def write(text: str) -> None:
    sys.stderr.flush()
    print(encodable(text, getattr(sys.stdout, "encoding", None)), flush=True)


@contextmanager
def progress(label: str, hidden: bool) -> Iterator[Callable[[], None]]:
    """A line that counts the seconds of a wait. An interrupt ends the wait, and nothing else."""
    start, shown = time.monotonic(), ""

    def tick() -> None:
        nonlocal shown
        line = f"{label}: {time.monotonic() - start:.0f} s"
        if line != shown and not hidden:
            shown = line
            print("\r" + line, end="", flush=True)

    with suppress(KeyboardInterrupt):
        yield tick
    if shown:
        print("\r" + " " * (len(shown) + 2) + "\r", end="", flush=True)


def show_widget(shell: Any, widget: Any) -> None:
    """With an empty text twin, so that a front end without widgets shows nothing."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    shell.display_pub.publish({WIDGET_VIEW: view, "text/plain": ""})


class Card:
    """A card on the screen. In a notebook it can be updated in place, from any thread."""

    def __init__(self, shell: Any, diagnosis: Diagnosis, under_traceback: bool) -> None:
        self._shell, self._under_traceback = shell, under_traceback
        self._id = uuid.uuid4().hex
        if is_notebook(shell):
            self._publish(diagnosis, update=False)
        else:
            write("\n" + text_card(diagnosis, console_pen(shell)))

    def update(self, diagnosis: Diagnosis) -> None:
        if is_notebook(self._shell):
            self._publish(diagnosis, update=True)

    def _publish(self, diagnosis: Diagnosis, update: bool) -> None:
        from tfnbhelper.display.html import html_card

        forms = {"text/plain": text_card(diagnosis), "text/html": html_card(diagnosis, self._under_traceback)}
        forms = {mime: text.encode(errors="replace").decode() for mime, text in forms.items()}
        self._shell.display_pub.publish(forms, transient={"display_id": self._id}, update=update)
