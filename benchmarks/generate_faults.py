#!/usr/bin/env python
"""Make failing notebooks for score_cases.py by breaking and restyling working programs.

    python benchmarks/generate_faults.py benchmarks/programs/held_out OUT --count 200 --seed 1

The line that was broken is the true origin; where a line was deleted, it is the next one. The
program's own check says whether a fix kept its meaning. TensorFlow is forked, so this needs POSIX.
"""

from __future__ import annotations

import argparse
import ast
import json
import multiprocessing
import os
import random
import re
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from breakages import BREAKAGES

MARK = "  # broken"
NAMES = {
    "model": ["net", "clf", "模型", "network"],
    "history": ["log", "hist", "记录"],
    "dataset": ["ds", "train_data", "数据"],
    "optimizer": ["opt", "trainer"],
    "h": ["x", "hidden"],
}
SIZE_STEPS = {"SAMPLES": 2, "FEATURES": 1, "CLASSES": 1, "STEPS": 2, "SIDE": 4}


@dataclass
class Fault:
    name: str
    family: str
    code: str
    check: str
    seed: int


def break_line(code: str, pattern: str, replacement: object, rng: random.Random) -> str | None:
    lines = code.split("\n")
    rows = [row for row, line in enumerate(lines) if re.search(pattern, line)]
    if not rows:
        return None
    row = rng.choice(rows)
    lines[row] = re.sub(pattern, replacement, lines[row], count=1)
    if not lines[row]:
        del lines[row]
    lines[row] += MARK
    return "\n".join(lines)


def restyle(code: str, check: str, rng: random.Random) -> tuple[str, str]:
    text = f"{code}\n# check\n{check}"
    for name, step in SIZE_STEPS.items():
        more = step * rng.randrange(3)
        text = re.sub(rf"^{name} = (\d+)$", lambda m, n=name, k=more: f"{n} = {int(m[1]) + k}", text, flags=re.M)
    if rng.random() < 0.5:
        text = re.sub(r"# model\n(.*?)# run\n", into_function, text, flags=re.S)
    if rng.random() < 0.4:
        text = into_config(text)
    for name, others in NAMES.items():
        new = rng.choice([name, *others])
        if not re.search(rf"\b{new}\b", text):
            text = re.sub(rf"(?<![\w.\"#])(?<!# ){name}\b(?!=|\")", new, text)
    if rng.random() < 0.3:
        text = re.sub(r"\bnp\.", "numpy.", text.replace("import numpy as np", "import numpy"))
    code, check = text.split("\n# check\n")
    return re.sub(r"^# (model|run)\n", "", code, flags=re.M), check


def into_function(section: re.Match[str]) -> str:
    return f"def build_model():\n{textwrap.indent(section[1], '    ')}    return model\nmodel = build_model()\n"


def into_config(text: str) -> str:
    constants = dict(re.findall(r"^([A-Z]+) = (\d+)$", text, flags=re.M))
    entries = "".join(f'    "{name.lower()}": {value},\n' for name, value in constants.items())
    text = re.sub(r"(?:^[A-Z]+ = \d+\n)+", f"config = {{\n{entries}}}\n", text, count=1, flags=re.M)
    return re.sub(rf"\b({'|'.join(constants)})\b", lambda m: f'config["{m[1].lower()}"]', text)


def statements(code: str) -> list[str]:
    lines = code.split("\n")
    starts = [min(n.lineno for n in [s, *getattr(s, "decorator_list", [])]) for s in ast.parse(code).body]
    return ["\n".join(lines[a - 1 : b - 1]) for a, b in zip(starts, [*starts[1:], len(lines) + 1], strict=True)]


def as_case(fault: Fault) -> tuple[str, str] | None:
    """Run the broken program to see where it fails. One that runs through is no case."""
    from IPython.core.interactiveshell import InteractiveShell

    quiet = os.open(os.devnull, os.O_WRONLY)
    os.dup2(quiet, 1)
    os.dup2(quiet, 2)
    (blame,) = [line.removesuffix(MARK).strip() for line in fault.code.split("\n") if line.endswith(MARK)]
    parts, rng = statements(fault.code.replace(MARK, "")), random.Random(fault.seed)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["IPYTHONDIR"] = folder
        shell = InteractiveShell.instance()
        shell.showtraceback = lambda *args, **kwargs: None
        errors = ((index, shell.run_cell(part, store_history=True).error_in_exec) for index, part in enumerate(parts))
        failing, error = next(((index, error) for index, error in errors if error), (0, None))
    if not error:
        return None
    starts = sorted({0, *(index for index in range(1, failing + 1) if rng.random() < 0.35)})
    cells = ["\n".join(parts[a:b]) for a, b in zip(starts, [*starts[1:], len(parts)], strict=True)]
    header = {"title": fault.name, "family": fault.family, "source": "generated", "expect": "fix"}
    header |= {"error": type(error).__name__, "cause": fault.name, "blame": [blame]}
    lines = ["# /// case", *(f"# {k} = {json.dumps(v, ensure_ascii=False)}" for k, v in header.items()), "# ///"]
    lines += [f"# %%\n{cell}" for cell in cells[:-1]]
    return fault.name, "\n".join([*lines, f"# %% fails\n{cells[-1]}", f"# %% check\n{fault.check}"])


def candidates(programs: list[Path], rng: random.Random) -> list[Fault]:
    """Each breakage of each program that it applies to, in a random order and style."""
    found = []
    for path in programs:
        working, check = path.read_text("utf-8").split("\n# check\n")
        for family, name, pattern, replacement in BREAKAGES:
            broken = break_line(working, pattern, replacement, rng)
            if broken and ("BATCH" not in broken or "BATCH =" in broken):
                seed = rng.randrange(10**4)
                found.append(Fault(f"{path.stem}-{name}-{seed}", family, *restyle(broken, check, rng), seed))
    return rng.sample(found, len(found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("-j", "--jobs", type=int, default=2)
    args = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import IPython.core.interactiveshell  # noqa: F401
    import tensorflow

    tensorflow.keras.layers  # noqa: B018  (no op may run before the fork)
    args.out.mkdir(parents=True, exist_ok=True)
    rng, programs, written = random.Random(args.seed), sorted(args.programs.glob("*.ipy")), 0
    faults = [fault for _ in range(1 + args.count // 50) for fault in candidates(programs, rng)]
    with multiprocessing.get_context("fork").Pool(args.jobs, maxtasksperchild=1) as pool:
        for name, text in filter(None, pool.imap(as_case, faults)):
            (args.out / f"{name}.ipy").write_text(text, "utf-8")
            if (written := written + 1) == args.count:
                break
    print(f"{written} cases in {args.out}")


if __name__ == "__main__":
    main()
