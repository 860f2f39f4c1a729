"""Real Spyder, offscreen, and real terminal IPython on a pty, behind one interface for score_projects.py."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import tokenize
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TIMEOUT_S = 400
ENVIRONMENT = dict(os.environ)  # Spyder changes this process's own
PYTHONPATH = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]

# A start-up file. It binds no name, and logs each input's error, since %run shows one without failing its cell.
PROBE = """
import json, os, sys
from IPython import get_ipython

shell, seen = get_ipython(), [None]

def note(result):
    error = getattr(sys, "last_value", None)
    reloader = getattr(shell.magics_manager.registry.get("AutoreloadMagics"), "_reloader", None)
    entry = {
        "number": result.execution_count,
        "code": result.info.raw_cell,
        "error": "" if error is seen[0] else f"{type(error).__name__}: {error}"[:2000],
        "folder": os.getcwd(),
        "autoreload": bool(reloader and reloader.enabled and reloader.check_all),
        "offered": getattr(shell, "rl_next_input", None) or "",
    }
    seen[0] = error
    with open(LOG, "a") as log:
        print(json.dumps(entry), file=log)

shell.events.register("post_run_cell", note)
"""


@dataclass
class Reply:
    text: str  # what the console showed under the input
    error: str  # "Type: message" of a traceback or a failed reload, or empty


class Console(ABC):
    """It has one kernel or process at a time, from `start` to `stop`. `home` takes its settings."""

    columns: int

    def __init__(self, home: Path, theme: str) -> None:
        self.home, self.theme = home, theme
        self.dialogs: list[str] = []
        self._log = home / "inputs.jsonl"
        startup = home / "ipython" / "profile_default" / "startup"
        startup.mkdir(parents=True)
        (startup / "probe.py").write_text(f"exec({PROBE!r}, {{'LOG': {str(self._log)!r}}})")

    def start(self, folder: Path) -> None:
        self.folder, self.dialogs = folder, []
        self._log.write_text("")
        self._launch()

    def inputs(self) -> list[dict[str, Any]]:
        """What the probe has logged."""
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]

    def enter(self, code: str | None) -> Reply:
        """Run this code, or with None what stands at the prompt."""
        before = len(self.inputs())
        text = self._submit(code).strip("\n")
        if not (entries := self.inputs()[before:]):
            raise RuntimeError(f"the input did not run to its end: {text[-500:]}")
        errors = [entry["error"] for entry in entries] + re.findall(r"(?<=\[)autoreload of \S+ failed", text)
        return Reply(text, next(filter(None, errors), ""))

    def read(self, name: str) -> str:
        """The file as the user sees it."""
        with tokenize.open(self.folder / name) as file:
            return file.read()

    def edit(self, name: str, old: str, new: str, unsaved: bool = False) -> None:
        text = self.read(name)
        if text.count(old) != 1:
            raise ValueError(f"{name} has {old!r} {text.count(old)} times")
        # Bytecode is told apart by whole seconds, and a time set by hand could lie in the future.
        time.sleep(min(max((self.folder / name).stat().st_mtime + 1.1 - time.time(), 0), 1.1))
        self._write(name, text.replace(old, new), unsaved)

    def _write(self, name: str, text: str, unsaved: bool) -> None:
        path = self.folder / name
        with tokenize.open(path) as file:
            encoding = file.encoding
        path.write_text(text, encoding, newline="\r\n" if b"\r\n" in path.read_bytes() else "\n")

    @abstractmethod
    def _launch(self) -> None: ...

    @abstractmethod
    def _submit(self, code: str | None) -> str: ...

    @abstractmethod
    def run(self, name: str) -> Reply: ...

    @abstractmethod
    def offered(self) -> str:
        """The code that the last input put at the prompt."""

    @abstractmethod
    def hide(self, line: str) -> None:
        """Keep a line of output out of the pictures."""

    @abstractmethod
    def picture(self, path: Path) -> None: ...

    @abstractmethod
    def stop(self) -> None: ...


class Terminal(Console):
    columns, rows = 80, 50
    # prompt_toolkit has bracketed paste on for just as long as it shows a prompt.
    PROMPT, ACCEPTED = "\x1b[?2004h", "\x1b[?2004l"
    _shell: Any = None

    def _launch(self) -> None:
        import pexpect

        environment = {name: value for name, value in ENVIRONMENT.items() if name not in ("COLUMNS", "LINES")}
        environment |= {"IPYTHONDIR": str(self.home / "ipython"), "TERM": "xterm-256color"}
        self._shown = ""
        self._shell = pexpect.spawn(
            sys.executable,
            ["-m", "IPython", "--no-banner", "--HistoryManager.hist_file=:memory:"],
            cwd=self.folder,
            env=environment | {"PROMPT_TOOLKIT_NO_CPR": "1", "PYTHONPATH": os.pathsep.join(PYTHONPATH)},
            encoding="utf-8",
            codec_errors="replace",
            timeout=TIMEOUT_S,
            dimensions=(self.rows, self.columns),
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
        )
        self._read_to_prompt()
        self.enter("%load_ext autoreload\n%autoreload 2")

    def _read_to(self, mark: str) -> str:
        import pexpect

        outcome = self._shell.expect_exact([mark, pexpect.EOF, pexpect.TIMEOUT])
        self._shown += self._shell.before
        if outcome:
            raise RuntimeError(f"IPython {'ended' if outcome == 1 else 'did not answer'}: {self._shell.before[-500:]}")
        return self._shell.before

    def _read_to_prompt(self) -> str:
        import pexpect

        text = self._read_to(self.PROMPT)
        self._shell.expect_exact([pexpect.EOF, pexpect.TIMEOUT], timeout=0.5)  # the prompt is being drawn
        self._prompt = self._shell.before
        return text

    def _submit(self, code: str | None) -> str:
        self._shell.send(("" if code is None else f"\x1b[200~{code}\x1b[201~") + "\x1b\r")  # pasted, then Alt-Enter
        self._read_to(self.ACCEPTED)
        text = re.sub(r"\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07]*\x07", "", self._read_to_prompt())
        return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))

    def run(self, name: str) -> Reply:
        return self.enter(f"%run {quoted(name)}")

    def offered(self) -> str:
        return self.inputs()[-1]["offered"]

    def hide(self, line: str) -> None:
        self._shown = self._shown.replace(line + "\r\n", "")

    def picture(self, path: Path) -> None:
        draw_screen(self._shown + self._prompt, self.columns, self.rows, self.theme).save(path)

    def stop(self) -> None:
        if self._shell and self._shell.isalive():
            os.killpg(self._shell.pid, signal.SIGKILL)
            self._shell.wait()
        if self._shell:
            self._shell.close()


def quoted(path: object) -> str:
    return f'"{path}"' if " " in str(path) else str(path)


COLOURS = {  # those of VS Code's terminal; pyte calls yellow "brown"
    "names": "default background black red green brown blue magenta cyan white brightblack",
    "dark": "cccccc 1e1e1e 000000 cd3131 0dbc79 e5e510 2472c8 bc3fbc 11a8cd e5e5e5 666666",
    "light": "333333 ffffff 000000 cd3131 107c10 949800 0451a5 bc05bc 0598bc 555555 666666",
}


def draw_screen(stream: str, columns: int, rows: int, theme: str) -> Any:
    """A picture of what a terminal shows after this stream."""
    import pyte
    from PIL import Image, ImageColor, ImageDraw, ImageFont
    from wcwidth import wcswidth

    def dim_as_blink(match: re.Match[str]) -> str:  # pyte knows no dim
        codes = re.findall(r"[34]8;5;\d+|[34]8;2;\d+;\d+;\d+|\d+", match[1])
        return f"\x1b[{';'.join({'2': '5', '22': '22;25'}.get(code, code) for code in codes)}m"

    def colour(name: str) -> tuple[int, ...]:
        return ImageColor.getrgb("#" + palette.get(name, palette.get(re.sub("^b[rf]ight", "", name), name)))

    def font(pattern: str) -> Any:
        return ImageFont.truetype(subprocess.check_output(["fc-match", "-f", "%{file}", pattern], text=True), 15)

    screen = pyte.Screen(columns, rows)
    pyte.Stream(screen).feed(re.sub(r"\x1b\[([\d;]*)m", dim_as_blink, stream))
    palette = dict(zip(COLOURS["names"].split(), COLOURS[theme].split(), strict=True))
    plain, bold, wide = font("DejaVu Sans Mono"), font("DejaVu Sans Mono:bold"), font(":lang=zh-cn")
    width, height, margin = 9, 18, 8
    image = Image.new("RGB", (columns * width + 2 * margin, rows * height + 2 * margin), colour("background"))
    draw = ImageDraw.Draw(image)
    for row in range(rows):
        for column in reversed(range(columns)):  # a wide character covers the cell after it
            char, x, y = screen.buffer[row][column], margin + column * width, margin + row * height
            ink, paper = colour(char.fg), colour("background" if char.bg == "default" else char.bg)
            ink, paper = (paper, ink) if char.reverse else (ink, paper)
            ink = tuple((3 * a + 2 * b) // 5 for a, b in zip(ink, paper, strict=True)) if char.blink else ink
            draw.rectangle((x, y, x + width - 1, y + height - 1), paper)
            face = wide if wcswidth(char.data) == 2 else bold if char.bold else plain
            draw.text((x, y + 14), char.data, ink, face, anchor="ls")
            if char.underscore:
                draw.line((x, y + height - 2, x + width, y + height - 2), ink)
    return image


class Spyder(Console):
    """There can be only one in a process, which must then end with os._exit. It takes over sys.stdout."""

    _client: Any = None

    def __init__(self, home: Path, theme: str) -> None:
        super().__init__(home, theme)
        os.environ |= {"QT_API": "pyqt6", "QT_QPA_PLATFORM": "offscreen", "QTWEBENGINE_DISABLE_SANDBOX": "1"}
        os.environ |= {"SPYDER_PYTEST": "True", "HOME": str(home), "IPYTHONDIR": str(home / "ipython")}
        os.environ["QT_LOGGING_RULES"] = "*.warning=false"  # about all that an offscreen window cannot do
        sys.argv = ["spyder", "--offline"]
        temporary, tempfile.tempdir = tempfile.tempdir, str(home)  # under test, its settings go there
        from qtpy.QtCore import Qt, QTimer
        from spyder.app import start
        from spyder.config.manager import CONF

        CONF.set("appearance", "ui_theme", theme)
        CONF.set("appearance", "selected", "spyder/dark" if theme == "dark" else "spyder")
        CONF.set("appearance", "font/family", ["DejaVu Sans Mono"])
        CONF.set("completions", "enable", False)  # its servers would only take the processor
        CONF.set("tours", "show_tour_message", False)
        CONF.set("ipython_console", "buffer_size", 100_000)
        # Spyder reloads no installed package, but would take an editable install for the user's own code.
        CONF.set("main_interpreter", "umr/namelist", ["tfnbhelper"])
        self._window = start.main()
        tempfile.tempdir = temporary
        self._timer = QTimer(interval=200, timeout=self._dismiss_dialog)
        self._timer.start()
        self._editor, self._consoles = map(self._window.get_plugin, ("editor", "ipython_console"))
        self._until(lambda: self._is_ready(self._consoles.get_current_shellwidget()))
        docks = [self._editor.dockwidget, self._consoles.dockwidget]
        for plugin in self._window.widgetlist:
            if plugin.dockwidget not in docks:
                plugin.dockwidget.hide()
        self._window.showNormal()
        self._window.resize(1500, 950)
        self._pause(0.5)
        self._window.resizeDocks(docks, [700, 800], Qt.Horizontal)

    def _dismiss_dialog(self) -> None:
        from qtpy.QtWidgets import QApplication, QMessageBox

        if dialog := QApplication.activeModalWidget():
            self.dialogs.append(dialog.text() if isinstance(dialog, QMessageBox) else dialog.windowTitle())
            if not dialog.close():
                dialog.reject()

    def _until(self, condition: Callable[[], object]) -> None:
        from qtpy.QtWidgets import QApplication

        deadline = time.monotonic() + TIMEOUT_S
        while not condition():
            if time.monotonic() > deadline:
                text = self._client.shellwidget._control.toPlainText() if self._client else ""
                raise RuntimeError(f"Spyder did not answer: {text[-500:]}")
            QApplication.processEvents()
            time.sleep(0.02)

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self._until(lambda: time.monotonic() > end)

    @staticmethod
    def _is_ready(shell: Any) -> bool:
        return bool(shell and shell.spyder_kernel_ready and shell._prompt_html is not None and not shell._executing)

    def _launch(self) -> None:
        widget = self._consoles.get_widget()
        self._client = widget.create_new_client(cache=False, initial_cwd=str(self.folder))
        self._shell = self._client.shellwidget
        self._until(lambda: self._is_ready(self._shell))
        self._shell.update_syspath(PYTHONPATH, True)  # Spyder keeps the variable from its kernels
        self._pause(1)
        self.enter("pass")
        if not self.inputs()[-1]["autoreload"]:
            # On IPython 9.19, Spyder 6.1 fails at its traceback colours and drops the settings after them.
            settings = dict(self._shell._kernel_configuration)
            settings.pop("traceback_highlight_style", None)
            self._shell.call_kernel(blocking=True, timeout=60).set_configuration(settings)
        control = self._shell._control
        room = control.viewport().width() - 2 * control.document().documentMargin()
        room -= 0 if control.verticalScrollBar().isVisible() else control.verticalScrollBar().sizeHint().width()
        self.columns = int(room * 100 / control.fontMetrics().horizontalAdvance("x" * 100))

    def _submit(self, code: str | None) -> str:
        cursor = self._shell._control.textCursor()
        self._shell.execute(code)
        start = self._shell._control.document().characterCount() - 1
        self._until(lambda: not self._shell._executing)
        self._pause(0.5)  # output can come after the reply
        cursor.setPosition(start)
        cursor.setPosition(self._shell._prompt_pos, cursor.MoveMode.KeepAnchor)
        return re.sub(r"In \[\d+\]: $", "", cursor.selection().toPlainText())

    def _open(self, name: str) -> Any:
        self._editor.load(str(self.folder / name))
        return self._editor.get_current_editor()

    def _is_open(self, name: str) -> bool:
        return str(self.folder / name) in self._editor.get_filenames()

    def run(self, name: str) -> Reply:
        self._open(name)  # Spyder then runs the text in its editor
        return self.enter(f"%runfile {quoted(self.folder / name)} --wdir")

    def run_cell(self, name: str, index: int) -> Reply:
        self._open(name)
        return self.enter(f"%runcell -i {index} {quoted(self.folder / name)}")

    def read(self, name: str) -> str:
        if self._is_open(name):
            return self._editor.get_codeeditor_for_filename(str(self.folder / name)).toPlainText()
        return super().read(name)

    def _write(self, name: str, text: str, unsaved: bool) -> None:
        if not unsaved and not self._is_open(name):
            return super()._write(name, text, unsaved)
        cursor = self._open(name).textCursor()
        cursor.select(cursor.SelectionType.Document)
        cursor.insertText(text)
        if not unsaved and not self._editor.save():
            raise RuntimeError(f"Spyder did not save {name}")

    def offered(self) -> str:
        return self._shell.input_buffer

    def hide(self, line: str) -> None:
        cursor = self._shell._control.document().find(line[:200])
        if not cursor.isNull():
            cursor.select(cursor.SelectionType.BlockUnderCursor)
            cursor.removeSelectedText()

    def picture(self, path: Path) -> None:
        control = self._shell._control
        # The scroll bar's own end lies a page past the text.
        control.verticalScrollBar().setValue(int(control.document().size().height()) - control.viewport().height())
        self._consoles.get_widget().matplotlib_status.hide()  # under test, it floats over the tabs
        self._pause(0.3)
        self._window.grab().save(str(path))

    def stop(self) -> None:
        stack = self._editor.get_current_editorstack()
        for name in self._editor.get_filenames():
            if Path(name).is_relative_to(self.folder):
                stack.close_file(stack.has_filename(name), force=True)
        if self._client:
            self._client.can_close = True
            self._consoles.get_widget().close_client(client=self._client, ask_recursive=False)
            self._client = None
        self._pause(0.3)

    def quit(self) -> None:
        for client in self._consoles.get_clients():
            client.shellwidget.shutdown()
        self._consoles.get_widget().close_cached_kernel()
