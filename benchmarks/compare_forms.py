#!/usr/bin/env python
"""Say whether each fault gets the same card in a notebook and in a project of several files.

    python benchmarks/compare_forms.py NOTEBOOK.json PROJECT.json

These are the --json outputs of score_cases.py for the two folders of generate_faults.py --projects.
A fault that broke down, or is missing, in either form counts as different in everything.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]
ASPECTS = ("kind", "origin", "first fix")


def aspects(row: Row) -> dict[str, str]:
    found = row["diagnosis"]
    fix = "none"
    if found.get("fixes"):
        first = found["fixes"][0]
        choice = "choice" if first["applicability"] == "choice" else "no choice"
        fix = f"{first['title']} ({choice}, {'repaired' if row.get('repaired') else 'not repaired'})"
    origin = found["origin"]["code"].strip() if found.get("origin") else "none"
    return dict(zip(ASPECTS, (found.get("kind", "no card"), origin, fix), strict=True))


def trouble(row: Row | None) -> str:
    return "missing" if row is None else f"broke: {row['error'][:200]}" if row.get("broke") else ""


def differences(notebook: Row | None, project: Row | None) -> dict[str, tuple[str, str]]:
    if notebook is None or project is None or trouble(notebook) or trouble(project):
        return dict.fromkeys(ASPECTS, (trouble(notebook) or "scored", trouble(project) or "scored"))
    ours, theirs = aspects(notebook), aspects(project)
    return {name: (ours[name], theirs[name]) for name in ASPECTS if ours[name] != theirs[name]}


def rows_in(path: Path) -> dict[str, Row]:
    return {row["case"]: row for row in json.loads(path.read_text("utf-8"))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("notebook", type=Path)
    parser.add_argument("project", type=Path)
    args = parser.parse_args()
    notebooks, projects = rows_in(args.notebook), rows_in(args.project)
    faults = {name: differences(notebooks.get(name), projects.get(name)) for name in sorted(notebooks | projects)}
    for name, found in faults.items():
        if found:
            print(name)
        for aspect, (notebook, project) in found.items():
            print(f"  {aspect:<10} notebook: {notebook}\n  {'':<10} project:  {project}")
    counts = {f"same {aspect}": sum(aspect not in found for found in faults.values()) for aspect in ASPECTS}
    counts["all three"] = sum(not found for found in faults.values())
    print(", ".join(f"{name} {count}/{len(faults)}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
