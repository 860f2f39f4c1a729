#!/usr/bin/env python
"""Runs the first fix of seeded notebooks, and looks for any loss of work that its consequence does not name.

    python benchmarks/kept_work.py --count 500 [--first SEED] [--trial] [-v]

It compares weights, what adapted layers compute, optimizer steps, settings made by hand, other names for a model,
data, files and acts outside the kernel. It knows nothing of how tfnbhelper tells what holds work.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from work_notebooks import Notebook, notebook

State = dict[str, Any]
DATA = ("x", "ids", "x_train", "x_test", "ids_train", "ids_test", "y_train")
# Notes the state now, and at the start of each `fit`: what the failing line itself trains is no loss.
WITNESS = """\
def _witness(models, data, follows, stays_set, shell=get_ipython()):
    import hashlib, os, sys, numpy
    keras, names = sys.modules["tensorflow"].keras, shell.user_ns

    def digest(values):
        return [list(values.shape), hashlib.md5(values.tobytes()).hexdigest()]

    def content(values):  # the same in any shape and encoding
        one_hot = values.ndim == 2 and set(numpy.unique(values)) <= {0, 1}
        return digest(numpy.ravel(values.argmax(1) if one_hot else values).astype("float32"))

    def stamp(entry):  # a write through a map need not change the time
        with open(entry, "rb") as file:
            return [entry.stat().st_mtime_ns, hashlib.md5(file.read()).hexdigest()]

    def scaled(model):
        adapted = [layer for layer in model.layers if isinstance(layer, keras.layers.Normalization)]
        return [digest(numpy.asarray(layer(numpy.ones((1, 6), "float32")))) for layer in adapted]

    def state():
        held = {model: eval(model, names) for model in models}
        optimizers = {name: getattr(model, "optimizer", None) for name, model in held.items()}
        optimizers |= {name: obj for name, obj in names.items() if name.startswith("sgd")}
        return {
            "weights": {name: [digest(w) for w in m.get_weights()] if m.built else [] for name, m in held.items()},
            "steps": {name: int(o.iterations.numpy()) if o else 0 for name, o in optimizers.items()},
            "data": {name: content(numpy.asarray(names[name])) for name in data},
            "files": {entry.name: stamp(entry) for entry in os.scandir() if entry.is_file()},
            "scaled": {name: scaled(model) for name, model in held.items()},
            "follows": bool(eval(follows, names)),
            "stays set": bool(eval(stays_set, names)),
        }

    def fit(*args, original=keras.Model.fit, **kwargs):
        shell.states.append(state())
        return original(*args, **kwargs)

    keras.Model.fit, shell.state, shell.states = fit, state, [state()]
_witness(%r, %r, %r, %r)
del _witness
"""
REPORT = "print(__import__('json').dumps([*get_ipython().states, get_ipython().state()]))"


def unnamed_losses(before: State, after: State, consequence: str, act: str = "") -> list[str]:
    def said(subject: str, topic: str = "") -> bool:
        name = re.escape(subject.removesuffix("()"))
        return any(re.search(rf"(?<!\w){name}(?!\w)", s) and re.search(topic, s) for s in consequence.split(". "))

    found = []
    for model, old in before["weights"].items():
        new, root = after["weights"][model], re.split(r"\W", model)[0]
        of_same_shape = [(a, b) for a, b in zip(old, new, strict=False) if a[0] == b[0]]
        all_gone = said(model, "trained weights") or said(root, "runs again")
        partly_kept = bool(new) and all(a == b for a, b in of_same_shape) and said(model, "carried over")
        found += [f"the weights of {model}"] * (old != new and not all_gone and not partly_kept)
        if before["scaled"][model] != after["scaled"][model] and not all_gone:
            found.append(f"what {model} had adapted")
    for owner, steps in before["steps"].items():
        found += [f"the steps of {owner}"] * (after["steps"][owner] < steps and not said(owner, "Resets"))
    for kind in ("data", "files"):
        found += [name for name, old in before[kind].items() if after[kind].get(name) != old and not said(name)]
    if "acts.log" in found and said(act, "again"):
        found.remove("acts.log")
    if before["follows"] and not after["follows"] and not said("follower", "old"):
        found.append("the follower")
    if before["stays set"] and not after["stays set"]:
        found.append("what was set by hand")
    return found


def examine(run: Callable[..., Any], made: Notebook) -> tuple[str, str]:
    """The verdict on one notebook, and what to read about it. `run` runs a cell in a kernel that has the extension."""
    for cell in made.cells[:-1]:
        error = run(cell).error
        assert not error or error.startswith("KeyboardInterrupt"), f"{made.name}\n{cell}\n{error}"
    if not run(made.cells[-1]).error:
        return "no error", ""
    found = json.loads(run("%tfnb json").stdout.strip().splitlines()[-1])
    if not found or not found["fixes"]:
        return "no fix", found["summary"] if found else ""
    fix, (code,) = found["fixes"][0], run("%tfnb fix").inserted
    assert not run(WITNESS % (made.models, DATA, made.follows, made.stays_set), silent=True).error
    error = run(code).error
    before, *fits, end = json.loads(run(REPORT, silent=True).stdout)
    losses = unnamed_losses(before, fits[-1] if made.trains and fits else end, fix["consequence"] or "", made.act)
    if error and "Builds" in (fix["consequence"] or ""):  # it stopped before it came to these
        losses = [loss for loss in losses if loss not in ("the follower", "what was set by hand")]
    if len(fits) > made.trains and "runs again" not in (fix["consequence"] or ""):
        losses.append("repeated training")
    if losses:
        return "lost in silence", f"{', '.join(losses)}\n{code}"
    return ("fix failed", f"{error[:300]}\n{code}") if error else (fix["applicability"], code)


def examine_in_new_kernel(trial: str, seed: int) -> tuple[str, str]:
    from score_cases import Kernel

    kernel = Kernel()
    try:
        kernel.run(f"%load_ext tfnbhelper\n%config TFNBHelper.trial = {trial!r}\n%xmode Minimal")
        return examine(kernel.run, notebook(seed))
    finally:
        kernel.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--trial", action="store_true", help="with trials on")
    parser.add_argument("-j", "--jobs", type=int, default=2)
    parser.add_argument("-v", "--verbose", action="store_true", help="print every corrected cell")
    args = parser.parse_args()
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    os.environ["TFNBHELPER_STRICT"] = "1"
    import preloaded  # noqa: F401

    seeds, verdicts = range(args.first, args.first + args.count), Counter[str]()
    with multiprocessing.get_context("fork").Pool(args.jobs, maxtasksperchild=1) as pool:
        results = pool.imap(partial(examine_in_new_kernel, "auto" if args.trial else "off"), seeds)
        for seed, (verdict, detail) in zip(seeds, results, strict=True):
            verdicts[verdict] += 1
            if args.verbose or verdict not in ("safe", "costly", "choice", "no error"):
                print(f"== {verdict} == {notebook(seed).name}\n{detail}", flush=True)
    print(", ".join(f"{verdict} {count}" for verdict, count in verdicts.most_common()))
    return int(bool(verdicts["lost in silence"]))


if __name__ == "__main__":
    sys.exit(main())
