#!/usr/bin/env python
"""Score `%%tfnb try` and `%tfnb report` on the failing cases. This needs POSIX.

    python benchmarks/score_sharing.py [--reports] [--jobs N] [--json FILE] CASES...

The failing cell is rehearsed before it runs, and the reference cell after it has failed. The program of a report runs
in a new kernel in an empty folder, and must give the same type and kind of error in the same line of code. Since a
report replaces names, lines are compared without their comments and the text of their strings.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import re
from functools import partial
from pathlib import Path

from score_cases import Case, Kernel, Row, reach_failure

# Their faults lie in the kernel's state or in its modules, and are not ones of shapes or of an API.
NOT_REPORTED = ("imports", "state", "workflow", "work", "quiet")
MEASURES = ("failure foreseen", "success foreseen", "reproduced", "report is right about that")


def diagnosis(kernel: Kernel) -> Row:
    return json.loads(kernel.run("%tfnb json").stdout.strip().splitlines()[-1]) or {}


def facts(found: Row) -> list[str]:
    line = (found["failed_at"] or {}).get("code", "") if found else ""
    code = re.sub(r"""(["']).*?\1""", '""', line).partition("#")[0].strip()
    return [found["error"]["type"], found["kind"], code] if found else []


def in_notebook(path: Path, rehearsing: bool) -> Row:
    case, kernel = Case.read(path), Kernel()
    case.meta.pop("prints", None)  # a failed reload is printed once, under the rehearsal
    try:
        kernel.run("%load_ext tfnbhelper")
        said: list[str] = []

        def rehearse(cell: str) -> None:
            outcome = kernel.run(f"%%tfnb try\n{cell}")
            said.append(outcome.stdout + outcome.error)

        reach_failure(kernel, case, lambda: rehearse(case.cells["fails"][0]) if rehearsing else None)
        row: Row = {"case": path.stem}
        if rehearsing:
            row["failure foreseen"] = "The cell fails" in said[0] and case.meta["error"] in said[0]
        if case.meta["family"] not in NOT_REPORTED:
            row |= {"facts": facts(diagnosis(kernel)), "report": kernel.run("%tfnb report").stdout}
        for reference in case.cells["reference"] if rehearsing else []:
            rehearse(reference)
            row["success foreseen"] = "The cell ran" in said[1]
        return row | {"rehearsals": said}
    except Exception as error:
        print(f"{path.stem} broke: {error!r}", flush=True)
        return {"case": path.stem, "failure foreseen" if rehearsing else "reproduced": False}
    finally:
        kernel.close()


def facts_alone(program: str, trial: str) -> list[str]:
    kernel = Kernel()
    try:
        kernel.run(f"%load_ext tfnbhelper\n%config TFNBHelper.trial = {trial!r}")
        kernel.run(program)
        return facts(diagnosis(kernel))
    except Exception as error:
        print(f"a report broke: {error!r}", flush=True)
        return []
    finally:
        kernel.close()


def scored(path: Path, rehearsing: bool) -> Row:
    row = in_notebook(path, rehearsing)
    if "report" not in row:
        return row
    block = re.search(r"^(`{3,})python\n(.*)^\1$", row["report"], re.M | re.S)
    program = block[2] if block else "pass"
    again = facts_alone(program, "off")
    if again != row["facts"]:  # some kinds are known only to the worker
        again = facts_alone(program, "auto")
    reproduced, claimed = bool(again) and again == row["facts"], "and fails in the same way" in row["report"]
    return row | {"again": again, "reproduced": reproduced, "report is right about that": claimed == reproduced}


def shown(row: Row) -> Row:
    missed = ", ".join(measure for measure in MEASURES if row.get(measure) is False)
    print(f"{row['case']:<48} {'missed ' + missed if missed else 'ok'}", flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--json", type=Path)
    parser.add_argument("--reports", action="store_true", help="rehearse nothing")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    paths = [p.resolve() for c in args.cases for p in (sorted(c.rglob("*.ipy")) if c.is_dir() else [c])]
    import ipykernel.kernelapp  # noqa: F401
    import tensorflow

    tensorflow.keras.layers  # noqa: B018  (Keras loads lazily; no op may run before the fork)
    with multiprocessing.get_context("fork").Pool(args.jobs, maxtasksperchild=1) as pool:
        failing = [path for path in paths if Case.read(path).meta["error"]]
        if args.reports:
            failing = [path for path in failing if Case.read(path).meta["family"] not in NOT_REPORTED]
        rows = [shown(row) for row in pool.imap(partial(scored, rehearsing=not args.reports), failing)]
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1))
    for measure in MEASURES:
        measured = [row for row in rows if measure in row]
        missed = [row["case"] for row in measured if not row[measure]]
        print(f"{measure} {len(measured) - len(missed)}/{len(measured)}", *missed)


if __name__ == "__main__":
    main()
