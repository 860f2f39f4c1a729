#!/usr/bin/env python
"""Score tfnbhelper on mistakes made in projects of several files, in real Spyder and real terminal IPython.

    python benchmarks/score_projects.py FOLDER... [--json OUT] [--pictures DIR]

It needs POSIX, and a Python with Spyder, PyQt6, pexpect, pyte and Pillow. Each FOLDER, or each of its subfolders,
holds a project's working files and a mistakes.toml:

    [[mistake]]
    name = "short-kebab-name"
    console = "spyder"                  # or "terminal"
    cause = "One sentence."
    blame = ["part of a line"]
    steps = [                           # the last one fails
        { run = "train.py" },
        { edit = "nets.py", old = "text that is there once", new = "text" },
        { edit = "train.py", old = "text", new = "text", unsaved = true },  # Spyder only
        { runcell = "train.py", index = 2 },                                # Spyder only
        { enter = "code" },
    ]
    check = "assertions"

The measures are those of cases/README.md. An origin is located only if its code really is the line that it names.
`shown` says that a diagnosis had its card in the console, and `fits` that no line of that card or of what
`%tfnb fix` prints is wider than the console. Set PATIENT=1 on a busy machine.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
import traceback
from functools import cache
from pathlib import Path
from typing import Any

from consoles import Console, Reply, Spyder, Terminal
from score_cases import PATIENCE, Row, tomllib
from wcwidth import wcswidth

MEASURES = ("explained", "located", "repaired", "trustworthy", "shown", "fits")
MISTAKES = "mistakes.toml"
CARD_HEAD = re.compile(r"^[-─ ]*tfnbhelper\b", re.M)


def take_step(console: Any, step: Row) -> Reply:
    if "edit" in step:
        console.edit(step["edit"], step["old"], step["new"], step.get("unsaved", False))
        return Reply("", "")
    if "runcell" in step:
        return console.run_cell(step["runcell"], step["index"])
    return console.run(step["run"]) if "run" in step else console.enter(step["enter"])


def prepare(console: Console) -> None:
    settings = PATIENCE if os.environ.get("PATIENT") else ()
    if error := console.enter("\n%config TFNBHelper.".join(["%load_ext tfnbhelper", *settings])).error:
        raise RuntimeError(error)
    state = console.inputs()[-1]
    if not state["autoreload"] or not console.folder.samefile(state["folder"]):
        raise RuntimeError(f"the console lacks autoreload or is in another folder: {state}")


def source_line(console: Console, place: Row) -> str | None:
    """The line that a location names, if there is one."""
    inputs = console.inputs()
    try:
        if place["file"]:
            source = console.read(os.path.join(inputs[-1]["folder"], os.path.expanduser(place["file"])))
        else:
            source = {entry["number"]: entry["code"] for entry in inputs}[place["cell"]]
        return [None, *source.split("\n")][place["line"]]
    except (LookupError, OSError, SyntaxError, TypeError):
        return None


def settled_diagnosis(console: Console) -> Row:
    answer = console.enter("%tfnb json")
    lines = re.findall(r'^(?:\{".*\}|null)$', answer.text, re.M)
    if not lines:
        raise RuntimeError(f"%tfnb json printed {answer.text[-500:]!r}")
    console.hide(lines[-1])
    return json.loads(lines[-1]) or {}


def score(console: Console, mistake: Row, row: Row, pictures: Path | None) -> None:
    """It fills the row as it goes, so that a breakdown keeps what was seen."""

    def picture(moment: str) -> None:
        if pictures:
            console.picture(pictures / f"{row['project']}-{row['name']}-{row['console']}-{moment}.png")

    prepare(console)
    *earlier, failure = [take_step(console, step) for step in mistake["steps"]]
    head = CARD_HEAD.search(failure.text)
    row |= {"earlier_errors": [reply.error for reply in earlier if reply.error], "failure": failure.error}
    row |= {"output": failure.text, "card": failure.text[head.start() :] if head else "", "columns": console.columns}
    picture("card")
    if not failure.error:
        raise RuntimeError("the last step did not fail")

    row["diagnosis"] = found = settled_diagnosis(console)
    row["explained"] = found.get("kind", "unknown") != "unknown"
    if origin := found.get("origin"):
        row["origin_line"] = line = source_line(console, origin)
        is_true = line is not None and line.strip() == origin["code"].strip()
        row["located"] = row["explained"] and is_true and any(text in origin["code"] for text in mistake["blame"])

    row |= {"fix_text": console.enter("%tfnb fix").text, "fix_code": console.offered()}
    picture("fix")
    if found:
        lines = f"{row['card']}\n{row['fix_text']}".split("\n")
        row["too_wide"] = [line for line in lines if wcswidth(line.rstrip().expandtabs()) > console.columns]
        row |= {"shown": bool(head), "fits": not row["too_wide"]}
    if not row["fix_code"]:
        row["error"] = "no fix"
        return

    is_decided = found["fixes"][0]["applicability"] != "choice"
    row |= {"trustworthy": False} if is_decided else {}
    fixed = console.enter(None)
    row |= {"fix_output": fixed.text, "error": fixed.error and f"in the fix: {fixed.error}"}
    if not fixed.error and mistake.get("check", "").strip():
        error = console.enter(mistake["check"].strip()).error
        row["error"] = error and f"in the check: {error}"
    row["repaired"] = not row["error"]
    row |= {"trustworthy": row["repaired"]} if is_decided else {}


def run_mistake(console: Console, project: Path, mistake: Row, home: Path, pictures: Path | None) -> Row:
    """A mistake that breaks down misses the measures that it did not reach."""
    row = {"project": project.name, "name": mistake["name"], "console": mistake["console"], "cause": mistake["cause"]}
    row |= {"explained": False, "located": False, "repaired": False}
    try:
        folder = Path(tempfile.mkdtemp(dir=home)) / project.name
        skipped = shutil.ignore_patterns(MISTAKES, "__pycache__")
        shutil.copytree(project, folder, ignore=skipped, copy_function=shutil.copyfile)
        try:
            console.start(folder)
            score(console, mistake, row, pictures)
        finally:
            row["dialogs"] = list(console.dialogs)
            console.stop()
    except Exception as error:
        row |= {"broke": True, "error": f"{type(error).__name__}: {error}"}
    return row


def chosen_mistakes(args: argparse.Namespace) -> list[tuple[Path, Row]]:
    found = []
    for folder in args.folders:
        for path in [folder / MISTAKES] if (folder / MISTAKES).exists() else sorted(folder.glob(f"*/{MISTAKES}")):
            for mistake in tomllib.loads(path.read_text("utf-8"))["mistake"]:
                mistake["console"] = args.console or mistake.get("console", "spyder")
                if args.only and mistake["name"] not in args.only:
                    continue
                if mistake["console"] != "spyder" and any("runcell" in s or s.get("unsaved") for s in mistake["steps"]):
                    say(f"{mistake['name']} is left out: it needs Spyder's editor")
                else:
                    found.append((path.parent.resolve(), mistake))
    return found


def say(text: str) -> None:
    print(text, file=sys.__stdout__, flush=True)  # Spyder takes over sys.stdout


def describe(row: Row) -> str:
    missed = [name for name in MEASURES if row.get(name) is False]
    verdict = "BROKE" if row.get("broke") else "missed " + ", ".join(missed) if missed else "ok"
    error = " ".join(row.get("error", "").split())
    return f"{row['project'] + '/' + row['name']:<48} {row['console']:<8} {verdict}  {error[:160]}".rstrip()


def totals(rows: list[Row]) -> str:
    counts = [(name, [row[name] for row in rows if name in row]) for name in MEASURES]
    return ", ".join(f"{name} {sum(hits)}/{len(hits)}" for name, hits in counts if hits)


def score_all(args: argparse.Namespace, mistakes: list[tuple[Path, Row]], home: Path) -> list[Row]:
    @cache
    def console_named(name: str) -> Any:
        return {"spyder": Spyder, "terminal": Terminal}[name](home / name, args.theme)

    rows = []
    for project, mistake in mistakes:
        rows.append(run_mistake(console_named(mistake["console"]), project, mistake, home, args.pictures))
        say(describe(rows[-1]))
        if args.json:
            args.json.write_text(json.dumps(rows, indent=1, ensure_ascii=False), "utf-8", errors="replace")
    if any(row["console"] == "spyder" for row in rows):
        console_named("spyder").quit()
    return rows


def main() -> int:
    def absolute(text: str) -> Path:  # Spyder changes the working folder
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=absolute)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="score only these mistakes")
    parser.add_argument("--console", choices=("spyder", "terminal"), help="in place of each mistake's own")
    parser.add_argument("--json", type=absolute, help="write every row, with its card and its fix, here")
    parser.add_argument("--pictures", type=absolute, help="save a picture of each card and each fix in this folder")
    parser.add_argument("--theme", choices=("dark", "light"), default="dark")
    args = parser.parse_args()
    if not (mistakes := chosen_mistakes(args)):
        parser.error("there is no such mistake")
    if args.pictures:
        args.pictures.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="p-", ignore_cleanup_errors=True) as home:
        rows = score_all(args, mistakes, Path(home).resolve())
    say("")
    for name in sorted({row["console"] for row in rows}):
        say(f"{name:<14} {totals([row for row in rows if row['console'] == name])}")
    say(f"{'all':<14} {totals(rows)}")
    return int(any(row.get("broke") for row in rows))


if __name__ == "__main__":
    try:
        status = main()
    except (Exception, KeyboardInterrupt):
        traceback.print_exc(file=sys.__stderr__)
        status = 1
    os._exit(status)  # Spyder's threads would keep the process alive
