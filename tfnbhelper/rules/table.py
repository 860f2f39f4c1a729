"""Reads the tables in messages/, whose rows answer an error that no rule has recognised."""

from __future__ import annotations

import ast
import configparser
import os
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tfnbhelper._walks import first_of, last_of, only_one
from tfnbhelper.evidence.messages import clip, gist, innermost
from tfnbhelper.library.calls import bind
from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.provenance.arguments import library_calls, made_by
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.backends import for_its_backend
from tfnbhelper.rules.files import with_the_file
from tfnbhelper.rules.finding import Basis, Finding, cure, fix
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
        patterns = re.sub(r"<(\w+):([snwt])>", lambda field: f"(?P<{field[1]}>{_FIELDS[field[2]]})", self.match)
        for pattern in patterns.split("\n"):
            if found := re.search(pattern, text, re.M):
                return found.groupdict("")
        return None


@cache
def all_rows() -> list[Row]:
    tables = configparser.ConfigParser(interpolation=None, delimiters="=")
    tables.read(sorted(Path(__file__).parent.glob("messages/*.ini")), "utf-8")
    rows = [Row(*name.split(": ", 1), **tables[name]) for name in tables.sections()]
    return sorted(rows, key=lambda row: not row.first)


def looked_up(case: Case, only_certain: bool = False) -> tuple[Row, Finding] | None:
    text = f"{case.error}: {clip(case.message, _LONGEST_MESSAGE)}"
    for row in all_rows():
        if only_certain and not row.first:
            break
        fields = row.fields_in(text)
        if fields is None or not _applies(row, case, fields) or not _fits_traceback(row, case):
            continue
        if (rule := rule_named(row.kind)) and (finding := for_its_backend(case, _finding(case, row, fields), rule)):
            return row, finding
    return None


def _applies(row: Row, case: Case, fields: dict[str, str]) -> bool:
    if row.on_disk:  # which is not known of another machine's path
        return case.is_live and "://" not in fields["path"] and os.path.exists(fields["path"]) == (row.on_disk == "yes")
    return {"saved": not case.is_live, "framework": case.in_framework}.get(row.only, True)


def _fits_traceback(row: Row, case: Case) -> bool:
    frames = case.evidence.frames
    last = first_of(frame for frame in reversed(frames) if "importlib" not in frame.filename)
    if row.raised_in and (not last or last.user or not _shows(row.raised_in, last.filename)):
        return False
    lines = [site.statement.text for site in case.sites[-2:]]
    places = [f"{frame.filename} {frame.function}" for frame in frames if not frame.user]
    traceback = "\n".join([*places, *lines, case.evidence.text]).strip()
    return _shows(row.line, "\n".join(lines)) and (_shows(row.within, traceback) or _shows(row.within, case.message))


def _shows(pattern: str, text: str) -> bool:
    """An environment is often named tensorflow or keras, which says nothing of who raised the error."""
    plain = re.sub(r"(?<!\S)\S*?/(?:site|dist)-packages(?=/)|/envs/[^/\s]+", "", text.replace("\\", "/"))
    return bool(re.search(pattern, plain))


def _finding(case: Case, row: Row, fields: dict[str, str]) -> Finding:
    known = {name: clip(text, _LONGEST_FIELD) for name, text in fields.items()}
    known["gist"] = gist(case.message)
    known["inner"] = innermost(case.message, case.evidence.causes) or known["gist"]
    blame = row.blame.format_map(fields)
    if blame.startswith("call "):
        origin = _the_call(case, blame.removeprefix("call "))
    else:
        origin = _the_argument(case, blame.split(", "))
        if origin and not row.edit:
            origin = made_by(origin)
    plan = _edited(origin, row.edit) if origin and row.edit else None
    basis = Basis.MARKS if row.first or plan else Basis.SYMPTOM  # words alone leave the worker's search open
    advice = say(row.advice, **known)
    found = Finding(say(row.say, **known), origin, involved(case), [plan], advice=advice, basis=basis)
    if origin and origin.operator and any(origin.walk(ast.Name)):  # any of its terms may be the wrong one
        found = replace(found, is_cause=False)
    return with_the_file(case, found) if row.kind == "file-not-usable" else found


def _the_call(case: Case, name: str) -> Ref | None:
    return last_of(case.calls_behind(name)) or only_one(case.all_calls(name))


def _the_argument(case: Case, names: list[str]) -> Ref | None:
    """By its parameter, by its position, or by being None."""
    for call in library_calls(case):
        # A call that only iterates over a dataset has not raised the dataset's error.
        placed = [] if "IteratorGetNext" in case.message else call.placed
        given = bind(call) | {str(position): ref for position, ref in enumerate(placed)}
        if names == ["None"]:
            return first_of(ref for ref in call.arguments if case.kind(ref) == "none")
        for name in names:
            if name in given:
                return given[name]
    return None


def _edited(blamed: Ref, edit: str) -> FixPlan | None:
    if edit == "remove":
        return fix(say("Leave it out"), edits.remove_item(blamed))
    name, value = edit.split("=")
    return cure(say("Pass {name}", name=edit), edits.set_argument(blamed, name, value))
