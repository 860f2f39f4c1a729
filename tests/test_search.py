"""Faults that no rule of their own knows: the recording finds the cause, and the search a fix that passes its trial.

In searches/*.txt, `=== ` opens a fault, `# %%` separates its cells, `# here` marks the Cause,
`# involved` a line that only a choice points at, and `--- check` holds
what must be true once the best fix has run. `(Keras 3)` marks code that Keras 2 accepts, or refuses earlier.
"""

import re
from pathlib import Path

import pytest
from cards import MARKS, assert_lines_as_marked
from kernels import PRELUDE, Kernel
from setups import KERAS_2_10, needs_keras_3

FAULTS = [
    fault
    for path in sorted(Path(__file__).with_name("searches").glob("*.txt"))
    for fault in re.findall(r"^=== (.*?)\n(.*?)^--- check\n(.*?)(?=^=== |\Z)", path.read_text("utf-8"), re.M | re.S)
]
QUICK = ("test rows that missed a step", "a size from a branch, a subclass of a config, and **", "one pass of a loop")


@pytest.fixture(scope="module")
def searching(tmp_path_factory):
    """One kernel, so that its worker stays warm."""
    kernel = Kernel(tmp_path_factory.mktemp("search")).load("auto")
    yield kernel
    kernel.close()


def marked(name, code, check):
    marks = [] if name in QUICK else [pytest.mark.slow]
    if name.endswith("(Keras 3)"):
        marks.append(needs_keras_3)
    if KERAS_2_10 and "attention_mask" in code:
        marks.append(pytest.mark.xfail(reason="on Keras 2.10 the card gives these shapes, but no line of origin"))
    return pytest.param(code, check, id=name, marks=marks)


@pytest.mark.parametrize(("code", "check"), [marked(*fault) for fault in FAULTS])
def test_fault(searching, code, check):
    *setup, failing = MARKS.sub("", code).split("# %%\n")
    searching.ok("%xmode Plain\n%reset -f", PRELUDE, *setup)
    searching.fails(failing)
    cell, found = searching.ok("%tfnb fix"), searching.value("__import__('tfnbhelper').last().to_json()")
    told = found["summary"], found["origin"], [(fix["title"], fix["trial_note"]) for fix in found["fixes"]]
    assert MARKS.search(code)
    assert_lines_as_marked(found, code)
    assert cell.inserted and found["fixes"][0]["trial"] == "passed", told
    searching.ok(cell.inserted[0], check)
