"""Each rule against real errors: ones that it must diagnose and mend, and a near miss that it must leave alone.

In examples/*.txt, `=== KIND` opens a fault and `=/= KIND` a near miss. `# %%` separates cells, of which
the last fails, and `--- check` holds what must be true once the first fix has run.
"""

import re
from pathlib import Path

import pytest
from make_catalogue import PATH, catalogue

from tfnbhelper.rules.registry import all_rules

EXAMPLES = [
    (sign, kind, body)
    for path in sorted(Path(__file__).with_name("examples").glob("*.txt"))
    for sign, kind, body in re.findall(r"^(===|=/=) (\S+)\n(.*?)(?=^=[=/]= |\Z)", path.read_text("utf-8"), re.M | re.S)
]


def examples(wanted):
    return [pytest.param(kind, body, id=kind) for sign, kind, body in EXAMPLES if sign == wanted]


def reach_failure(kernel, code):
    *setup, failing = code.split("# %%\n")
    kernel.ok("pass", *setup)
    kernel.fails(failing)
    return kernel.diagnosis() or {"kind": None}


@pytest.mark.parametrize(("kind", "body"), examples("==="))
def test_fault(shared, kind, body):
    code, _, check = body.partition("--- check\n")
    found = reach_failure(shared, code.replace("  # here", ""))
    assert found["kind"] == kind, found
    assert found["origin"]["code"] + "  # here" in code, found
    if check:
        shared.ok(shared.fix(), check)


@pytest.mark.parametrize(("kind", "body"), examples("=/="))
def test_near_miss(shared, kind, body):
    assert reach_failure(shared, body)["kind"] != kind


def test_every_rule_has_a_near_miss_and_a_manual():
    assert {kind for sign, kind, _ in EXAMPLES if sign == "=/="} == {rule.kind for rule in all_rules() if rule.find}
    for rule in all_rules():
        assert rule.explanation and "\nBefore:\n" in rule.manual and "\nAfter:\n" in rule.manual, rule.kind


def test_the_catalogue_is_current():
    assert PATH.read_text("utf-8") == catalogue(), "run: python docs/make_catalogue.py"
