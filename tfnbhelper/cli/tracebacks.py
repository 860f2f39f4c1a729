"""Finds the errors in any text. It reads line by line, and no pattern sees more than one bounded line."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

from tfnbhelper._walks import first_of
from tfnbhelper.evidence.messages import ANSI

_LONGEST_LINE = 20_000
_MOST_MESSAGE_LINES = 400
_MOST_FRAMES = 300
_READ_WHOLE = 2 << 20
_AROUND = 40_000
_MOST_WORDINGS = 200
_MENTION = re.compile(r"(?:Error|Exception|StopIteration)\b[^\n]{0,200}")
_NO_DIGITS = dict.fromkeys(b"0123456789")
_PREFIX = re.compile(
    r"(?:\[?\d{4}-\d\d-\d\d[T ][\d:.,+Z]{5,32}\]?:? ?|\[[^\]\n]{1,40}\]:? |(?:ERROR|INFO|WARNING"
    r"|CRITICAL)(?::[\w.]{1,30}:| -| )"
    r"|[\w.-]{1,30} {0,9}\| |> |E {3}){1,4}"
)
_ERROR = re.compile(
    r"(?<![\w.`'\"])((?:\w{1,40}\.){0,8})(\w{0,60}(?:Error|Exception)"
    r"|StopIteration)(?: \(see above for traceback\))?(?: ?[:：] ?(.*)|$)"
)
_FRAMES = (
    re.compile(r"File [\"“](?P<file>[^\"”]{0,400})[\"”], line (?P<line>\d{1,7})(?:, in ?(?P<function>[^\s]{0,100}))?"),
    re.compile(
        r"(?:Cell|Input) In ?\[(?P<cell>\d{1,7})\](?:, line (?P<line>\d{1,7}))?(?:, in (?P<function>[^(\s]{1,100}))?"
    ),
    re.compile(r"File (?P<file>[^\"]{1,400}?):(?P<line>\d{1,7})(?:, in (?P<function>[^(\s]{1,200})|$)"),
    re.compile(
        r"(?P<file>[^\s\"][^\"]{0,400}?\.py"
        r"|<ipython-input-[\w-]{1,40}>):(?P<line>\d{1,7}) (?P<function>[\w<>]{1,100})(?: {1,3}\*{1,2})?$"
    ),
    re.compile(
        r"(?P<file>[^\s\"][^\"]{0,400}?\.py|<ipython-input-[\w-]{1,40}>|<timed exec>) in (?P<function>[\w<>]{1,100})"
    ),
)
_ARROW = re.compile(r"-{1,6}> {0,6}(\d{1,7}) ?(.*)")
_RELOAD = re.compile(r"\[autoreload of ([\w.]{1,200}) failed")
_CHAINED = re.compile("During handling of the above exception|The above exception was the direct cause")
_OPENS_STACK = re.compile(
    r"in (user|converted) code|Graph execution error|Caused by op|Original stack trace|defined (at \(most|here)"
)
_LINK = re.compile(r"<a href=(?:'[^']{0,2000}'|\"[^\"]{0,2000}\")>|</a>")
_MARKDOWN_LINK = re.compile(r"\[?([^\[\]\s]{1,400})\]\(https://localhost[^)]{0,40}\)")
_VS_CODE_CELL = re.compile(r"[^\n]{0,400}?\.ipynb (?:Cell|单元格|セル|셀) \d+'?(?: line \d+)?(?: in (\w+))?")
_LOST_ESCAPE = re.compile(r"[�␛←]?\[[01](?:;\d\d)?m")
_START = re.compile(r"Traceback \((most recent call|innermost) last\)")


@dataclass
class Place:
    file: str
    line: int
    function: str
    cell: int | None = None
    code: str = ""


@dataclass
class Pasted:
    """`inner` are the frames inside the message: where traced code failed, or where a node was made."""

    error: str
    module: str
    lines: list[str]
    frames: list[Place] = field(default_factory=list)
    inner: list[Place] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)
    reload_of: str | None = None
    text: str = ""  # the lines that led up to it

    @property
    def message(self) -> str:
        return "\n".join(self.lines).strip()


def _frame(line: str) -> Place | None:
    match = first_of(pattern.match(line[:700]) for pattern in _FRAMES)
    if not match:
        return None
    part = defaultdict(str, match.groupdict(""))
    function = (part["function"] or "<module>").rpartition(".")[2]
    function = "<module>" if function.startswith("<cell") else function
    numbered = re.match(r"(?:<|/tmp/)ipython-input-(\d{1,4})-", part["file"])
    cell = part["cell"] or (numbered and numbered[1])
    return Place(part["file"], int(part["line"] or 0), function, int(cell) if cell else None)


def _without_prefix(line: str) -> str:
    prefix = _PREFIX.match(line)
    return line[prefix.end() :] if prefix and not line.startswith(("[[", "[autoreload of ")) else line


class _Reader:
    def __init__(self) -> None:
        self.found: list[Pasted] = []
        self._open: Pasted | None = None  # the error whose message may still go on
        self._frames: list[Place] = []
        self._last: Place | None = None
        self._reload: str | None = None
        self._recent: deque[str] = deque(maxlen=_MOST_MESSAGE_LINES)
        self._chained = self._in_stack = False

    def read(self, raw: str) -> None:
        text = _without_prefix(raw)
        line = text.strip()
        last = self._last
        self._recent.append(line[:300])
        if reload := _RELOAD.search(line):
            self._open, self._frames, self._reload = None, [], reload[1]
        elif _CHAINED.search(line):
            self._open, self._frames, self._chained = None, [], True
        elif _START.search(line):
            if not (self._open and "yielded" in self._open.message[:500] and len(self._open.lines) < 3):
                self._open, self._frames = None, []
            self._in_stack = bool(self._open)
        elif place := _frame(line):
            self._take_frame(place, text)
        elif last and (arrow := _ARROW.match(line)):
            last.line, last.code, self._last = int(arrow[1]), arrow[2].strip(), None
        elif (error := _ERROR.search(line[:300])) and self._is_error(error, line):
            self._take_error(error, line)
        elif line or self._open:
            if last and line and not re.match(r"\d+( |$)|\(\.\.\.\)|[~^]+$", line):
                last.code, self._last = line, None
            self._continue(text)
            self._open = None if line == "]" else self._open

    @staticmethod
    def _is_error(error: re.Match[str], line: str) -> bool:
        """Not code that raises or catches one. A remark may stand before it on the line."""
        before = line[: error.start()]
        return not re.search(r"^\d+ |\b(raise|except|class|import)\b", before) and (bool(error[3]) or not before)

    def _continue(self, text: str) -> None:
        if self._open and len(self._open.lines) < _MOST_MESSAGE_LINES:
            self._open.lines.append(text)
            self._in_stack |= bool(_OPENS_STACK.search(text))

    def _take_frame(self, place: Place, text: str) -> None:
        if not self._in_stack:
            self._open = None
        stack = self._open.inner if self._open else self._frames
        stack.append(place)
        del stack[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2]
        self._last = place
        self._continue(text)

    def _take_error(self, error: re.Match[str], line: str) -> None:
        message = line[error.start(3) :] if error[3] else ""
        self._last = None
        if (
            self._open
            and self._in_stack
            and (error[2] == self._open.error or message[:60] in self._open.message or "code" in self._open.lines[0])
        ):
            self._open.lines.append("    " + line)  # the error that "in user code" wraps
            self._in_stack = False
            return
        pasted = Pasted(error[2], error[1], [message], self._frames, reload_of=self._reload)
        pasted.text = "\n".join(list(self._recent)[:-1])
        self._recent.clear()
        if self._chained and self.found:
            cause = self.found.pop()
            pasted.causes, pasted.reload_of = [cause.message, *cause.causes[:10]], pasted.reload_of or cause.reload_of
        self.found.append(pasted)
        self._open, self._frames, self._reload = pasted, [], None
        self._chained = False
        self._in_stack = bool(_OPENS_STACK.search(message))


def _without_links(line: str) -> str:
    """Colab links its files, and VS Code the numbers of lines. VS Code also calls a cell by its notebook."""
    line = _MARKDOWN_LINK.sub(r"\1", line) if "](https://localhost" in line[:900] else _LINK.sub("", line)
    line = re.sub(r"(?<![\w)\]*,(])\*\*(\S.{0,200}?)\*\*", r"\1", line) if "Error" in line[:80] else line  # bold type
    if cell := _VS_CODE_CELL.match(line):
        return f'File "<ipython-input>", line 0, in {cell[1] or "<module>"}'
    return line


def _excerpts(text: str) -> list[str]:
    """Of a long log, only what surrounds the first and the last of each wording of an error."""
    if len(text) <= _READ_WHOLE:
        return [text]
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for mention in _MENTION.finditer(text):
        wording = mention.group().translate(_NO_DIGITS)
        if len(first) < _MOST_WORDINGS:
            first.setdefault(wording, mention.start())
        last[wording if wording in first else ""] = mention.start()
    spans: list[list[int]] = []
    for place in sorted([*first.values(), *last.values()]):
        if spans and place - _AROUND <= spans[-1][1]:
            spans[-1][1] = place + _AROUND
        else:
            spans.append([max(place - _AROUND, 0), place + _AROUND])
    # A cut may fall inside a traceback, so each is moved to the start of one.
    return [text[_next_start(text, start) if start else 0 : _next_start(text, end)] for start, end in spans]


def _next_start(text: str, place: int) -> int:
    found = _START.search(text, place, place + _AROUND // 2)
    return text.rfind("\n", 0, found.start() if found else place) + 1 if place < len(text) else place


def errors_in(text: str) -> list[Pasted]:
    found, half = [], _LONGEST_LINE // 2
    for excerpt in _excerpts(text):
        reader = _Reader()
        for line in excerpt.split("\n"):
            line = line if len(line) <= _LONGEST_LINE else line[:half] + line[-half:]
            # Pasting often loses the escape character itself, and turns spaces into no-break ones.
            line = _LOST_ESCAPE.sub("", ANSI.sub("", line)).replace("\xa0", " ")
            reader.read(_without_links(line))
        found += reader.found
    return found
