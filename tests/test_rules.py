"""Each rule against real errors: ones that it must diagnose and mend, and a near miss that it must leave alone.

In examples/*.txt, `=== KIND` opens a fault and `=/= KIND` a near miss. `# %%` separates cells, of which
the last fails, and `--- check` holds what must be true once the first fix has run. `(newer Keras)` after the kind
marks code that an older Keras accepts, and `(newer TensorFlow)` code that brings an older TensorFlow down.
"""

import re
from pathlib import Path

import pytest
from make_catalogue import PATH, catalogue
from setups import OLDER_KERAS, skip_if_older_keras_accepts

from tfnbhelper.rules import registry
from tfnbhelper.rules.registry import all_rules

EXAMPLE = re.compile(r"^(===|=/=) (\S+)( \(newer Keras\)| \(newer TensorFlow\))?\n(.*?)(?=^=[=/]= |\Z)", re.M | re.S)
FAMILIES = {
    path.stem: EXAMPLE.findall(path.read_text("utf-8"))
    for path in sorted(Path(__file__).with_name("examples").glob("*.txt"))
}
EXAMPLES = [example for family in FAMILIES.values() for example in family]
KINDS_IN_EVERY_RUN = 4  # of each family; the others are slow


def examples(wanted):
    found = []
    for name, family in FAMILIES.items():
        # TensorFlow waits ten seconds for memory to come free.
        kinds = list(dict.fromkeys(kind for _, kind, _, _ in family if kind != "out-of-memory"))
        for sign, kind, mark, body in family:
            marks = [] if kind in kinds[:KINDS_IN_EVERY_RUN] else [pytest.mark.slow]
            if sign == wanted:
                found.append(pytest.param(kind, mark, body, id=f"{name}/{kind}", marks=marks))
    return pytest.mark.parametrize(("kind", "mark", "body"), found)


def reach_failure(kernel, code, mark):
    if OLDER_KERAS and "TensorFlow" in mark:
        pytest.skip("it would end the kernel")
    *setup, failing = code.split("# %%\n")
    kernel.ok("pass", *setup)
    reply = kernel.run(failing)
    if mark:
        skip_if_older_keras_accepts(kernel, reply)
    assert reply.error and "could not diagnose" not in reply.stderr, reply.stderr
    return kernel.diagnosis() or {"kind": None}


@examples("===")
def test_fault(shared, kind, mark, body):
    code, _, check = body.partition("--- check\n")
    found = reach_failure(shared, code.replace("  # here", ""), mark)
    assert found["kind"] == kind, found
    assert not re.search(r"\w The ", found["summary"]), "a phrase was capitalised as a sentence"
    assert found["origin"]["code"] + "  # here" in code, found
    if check:
        shared.ok(shared.fix(), check)


@examples("=/=")
def test_near_miss(shared, kind, mark, body):
    assert reach_failure(shared, body, mark)["kind"] != kind


# These need modules on disk and %autoreload, so test_catching.py has their examples.
OF_MODULES = {"file-hides-package", "half-imported-package", "stale-class", "reload-failed"}


def test_every_rule_has_an_example_a_near_miss_and_a_manual():
    kinds = {rule.kind for rule in all_rules() if rule.find or rule.word}
    assert {kind for sign, kind, _, _ in EXAMPLES if sign == "=/="} == kinds
    assert {kind for sign, kind, _, _ in EXAMPLES if sign == "==="} == kinds - OF_MODULES
    assert all(f'"{kind}"' in Path(__file__).with_name("test_catching.py").read_text("utf-8") for kind in OF_MODULES)
    for rule in all_rules():
        assert rule.explanation and "\nBefore:\n" in rule.manual and "\nAfter:\n" in rule.manual, rule.kind


def test_no_rule_reaches_into_a_live_object():
    sources = Path(registry.__file__).parent.rglob("*.py")
    assert not [path.name for path in sources if re.search(r"\.(live|namespace|locals)\b", path.read_text("utf-8"))]


def test_the_catalogue_is_current():
    assert PATH.read_text("utf-8") == catalogue(), "run: python docs/make_catalogue.py"
