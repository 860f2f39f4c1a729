"""Reads the tables in messages/, whose rows answer an error that no rule has recognised."""

from __future__ import annotations

import ast
import configparser
import os
import re
from dataclasses import dataclass
from functools import cache
from importlib import resources

from tfnbhelper.evidence.messages import gist, innermost
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.provenance.arguments import arguments_of, library_calls, made_by
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import RUNS, given
from tfnbhelper.rules.backends import for_its_backend
from tfnbhelper.rules.registry import rule_named
from tfnbhelper.rules.unknown import involved
from tfnbhelper.source import edits
from tfnbhelper.source.refs import Ref

_FIELDS = {
    "s": r"(?:[(\[][^()\[\]\n]{0,80}[)\]])",
    "n": r"-?\d{1,18}",
    "w": r"[\w./:-]{0,199}\w",
    "t": r"[^\n]{1,300}?",
}
_LONGEST_FIELD = 90
_LONGEST_MESSAGE = 6000


@dataclass(frozen=True)
class Row:
    kind: str
    title: str
    match: str
    say: str
    advice: str
    blame: str = ""
    edit: str = ""
    within: str = ""
    line: str = ""
    only: str = ""
    first: str = ""
    raised_in: str = ""
    on_disk: str = ""

    def fields_in(self, text: str) -> dict[str, str] | None:
        for pattern in self.match.split("\n"):
            named = re.sub(r"<(\w+):([snwt])>", lambda field: f"(?P<{field[1]}>{_FIELDS[field[2]]})", pattern)
            if found := re.search(named, text, re.M):
                return found.groupdict("")
        return None


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_FIELD else text[:_LONGEST_FIELD] + "..."


@cache
def all_rows() -> list[Row]:
    tables = configparser.ConfigParser(interpolation=None, delimiters=("=",))
    files = resources.files("tfnbhelper.rules.messages").iterdir()
    for file in sorted((file for file in files if file.name.endswith(".ini")), key=lambda file: file.name):
        tables.read_string(file.read_text("utf-8"))
    rows = [Row(*name.split(": ", 1), **tables[name]) for name in tables.sections()]
    return sorted(rows, key=lambda row: not row.first)


def _on_disk(case: Case, path: str) -> str:
    """Empty for a path of another machine."""
    if not case.is_live or "://" in path:
        return ""
    return "yes" if os.path.exists(path) else "no"


def _with_plain_paths(text: str) -> str:
    """An environment is often named tensorflow or keras, which says nothing of who raised the error."""
    return re.sub(r"(?<!\S)\S*?/(?:site|dist)-packages(?=/)|/envs/[^/\s]+", "", text.replace("\\", "/"))


def _applies(row: Row, case: Case, fields: dict[str, str]) -> bool:
    if row.on_disk and row.on_disk != _on_disk(case, fields["path"]):
        return False
    if (row.only == "saved" and case.is_live) or (row.only == "framework" and not case.evidence.in_framework):
        return False
    last = next((frame for frame in reversed(case.evidence.frames) if "importlib" not in frame.filename), None)
    if row.raised_in and (not last or last.user or not re.search(row.raised_in, _with_plain_paths(last.filename))):
        return False
    lines = "\n".join(site.statement.text for site in case.sites[-2:])
    frames = "\n".join(f"{frame.filename} {frame.function}" for frame in case.evidence.frames if not frame.user)
    texts = (f"{frames}\n{lines}\n{case.evidence.text}".strip(), case.message)
    return any(re.search(row.within, _with_plain_paths(text)) for text in texts) and bool(re.search(row.line, lines))


def _blamed(case: Case, blame: str) -> Ref | None:
    if blame.startswith("call "):
        calls = [call for call in case.relevant_nodes(ast.Call) if call.last_identifier == blame[5:]]
        return next(reversed(case.calls_behind(blame[5:]) or calls * (len(calls) == 1)), None)
    for call in library_calls(case) if blame else ():
        if blame == "None":
            return next((ref for ref in arguments_of(call) if case.kind(ref) == "none"), None)
        for name in blame.split(", "):
            position = int(name) if name.isdecimal() else 0 if name == "x" else None
            if found := call.arg(position, name):
                return found
    return None


def _edited(blamed: Ref, edit: str) -> FixPlan | None:
    if edit == "remove":
        return fix("Leave it out", edits.remove_item(blamed))
    name, _, value = edit.partition("=")
    return fix(f"Pass {edit}", edits.set_argument(blamed, name, value))


def _finding(case: Case, row: Row, fields: dict[str, str]) -> Finding:
    run = case.call(*RUNS)
    known = {"data": (run and given(run, "x")) or "the data", "gist": gist(case.message)}
    known |= {name: _shortened(text) for name, text in fields.items()}
    inner = innermost(case.message, case.evidence.causes)
    summary = say(row.say, **known, inner=inner and f"The error inside it is: {inner}").strip()
    blamed = _blamed(case, row.blame.format_map(fields))
    is_argument = blamed and not row.blame.startswith("call ")
    recipe = _edited(blamed, row.edit) if blamed and row.edit else None
    origin = made_by(blamed) if blamed and is_argument and not recipe else blamed
    return Finding(summary, origin, involved(case), [recipe], advice=say(row.advice, **known))


def looked_up(case: Case, only_certain: bool = False) -> tuple[Row, Finding] | None:
    half = _LONGEST_MESSAGE // 2
    message = case.message if len(case.message) < 2 * half else f"{case.message[:half]}\n{case.message[-half:]}"
    for row in (row for row in all_rows() if row.first or not only_certain):
        if (fields := row.fields_in(f"{case.error}: {message}")) is not None and _applies(row, case, fields):
            rule = rule_named(row.kind)
            if rule and (finding := for_its_backend(case, _finding(case, row, fields), rule)):
                return row, finding
    return None
