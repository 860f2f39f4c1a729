"""Each rule against real errors: ones that it must diagnose and mend, and a near miss that it must leave alone.

In examples/*.txt, `=== KIND` opens a fault, and `=/= KIND -> OTHER` a near miss whose card is of the kind OTHER:
`unknown` if it knows no cause, and `none` if there is no card. An example runs after `PRELUDE` of kernels.py. `# %%`
separates cells, of which the last fails. `# here` marks the record's `origin`, which may be the failing line itself; an
example without the mark must name none. `# involved` marks a line that is shown without being called the Cause.
`--- check` holds what must be true once the first fix has run.
`(newer Keras)` after the kind marks code that an older Keras accepts, and `(newer TensorFlow)` code that brings an
older TensorFlow down.
"""

import re
from pathlib import Path
from typing import NamedTuple

import pytest
from cards import MARKS, assert_lines_as_marked, assert_snapshot, card_in
from make_catalogue import PATH, catalogue
from setups import OLDER_KERAS, skip_if_older_keras_accepts

from tfnbhelper.rules import registry
from tfnbhelper.rules.registry import all_rules

EXAMPLE = re.compile(
    r"^(?:===|=/=) (\S+)(?: -> (\S+))?( \(newer Keras\)| \(newer TensorFlow\))?\n(.*?)(?=^=[=/]= |\Z)", re.M | re.S
)
KINDS_IN_EVERY_RUN = 4  # of each family; the others are slow


class Example(NamedTuple):
    family: str
    kind: str
    other: str  # of a near miss
    mark: str
    body: str


EXAMPLES = [
    Example(path.stem, *found)
    for path in sorted(Path(__file__).with_name("examples").glob("*.txt"))
    for found in EXAMPLE.findall(path.read_text("utf-8"))
]
FAULTS = [example for example in EXAMPLES if not example.other]
NEAR_MISSES = [example for example in EXAMPLES if example.other]
FIRST_FAULT = {example.kind: example for example in reversed(FAULTS)}


def is_quick(example):
    # TensorFlow waits ten seconds for memory to come free.
    kinds = dict.fromkeys(e.kind for e in EXAMPLES if e.family == example.family and e.kind != "out-of-memory")
    return example.kind in list(kinds)[:KINDS_IN_EVERY_RUN]


def each_of(examples):
    found = [
        pytest.param(e, id=f"{e.family}/{e.kind}", marks=[] if is_quick(e) else [pytest.mark.slow]) for e in examples
    ]
    return pytest.mark.parametrize("example", found)


def reach_failure(kernel, code, mark):
    if OLDER_KERAS and "TensorFlow" in mark:
        pytest.skip("it would end the kernel")
    *setup, failing = MARKS.sub("", code).split("# %%\n")
    kernel.ok("pass", *setup)
    reply = kernel.run(failing)
    if mark:
        skip_if_older_keras_accepts(kernel, reply)
    assert reply.error and "could not diagnose" not in reply.stderr, reply.stderr
    return kernel.diagnosis() or {"kind": "none", "origin": None}


def assert_order_of_rules_decides_nothing(kernel):
    usual, *others = kernel.value("__import__('cards').diagnoses_in_three_orders()")
    assert others == [usual, usual]


@each_of(FAULTS)
def test_fault(shared, example):
    code, _, check = example.body.partition("--- check\n")
    found = reach_failure(shared, code, example.mark)
    assert found["kind"] == example.kind, found
    assert not re.search(r"\w The ", found["summary"]), "a phrase was capitalised as a sentence"
    assert MARKS.search(code)
    assert_lines_as_marked(found, code)
    if example is FIRST_FAULT[example.kind]:
        assert_snapshot(example.kind, card_in(shared))
    assert_order_of_rules_decides_nothing(shared)
    if check:
        shared.ok(shared.fix(), check)


@each_of(NEAR_MISSES)
def test_near_miss(shared, example):
    found = reach_failure(shared, example.body, example.mark)
    assert found["kind"] != example.kind, found
    if not OLDER_KERAS:  # which words many errors differently, or raises others
        assert found["kind"] == example.other, found
        assert_lines_as_marked(found, example.body)
    assert_order_of_rules_decides_nothing(shared)


# These need modules on disk, %autoreload or a kernel of their own, so other files have their examples.
OF_MODULES = {
    **dict.fromkeys(("file-hides-package", "half-imported-package", "stale-class", "reload-failed"), "catching"),
    **dict.fromkeys(("module-out-of-step", "object-older-than-class"), "modules"),
    **dict.fromkeys(("per-replica-value", "made-outside-scope"), "replicas"),
}


def test_every_rule_has_an_example_a_near_miss_and_a_manual():
    kinds = {rule.kind for rule in all_rules() if rule.find or rule.word}
    assert {example.kind for example in NEAR_MISSES} == kinds
    assert FIRST_FAULT.keys() == kinds - OF_MODULES.keys()
    for kind, file in OF_MODULES.items():
        assert f'"{kind}"' in Path(__file__).with_name(f"test_{file}.py").read_text("utf-8")
    for rule in all_rules():
        assert rule.explanation and "\nBefore:\n" in rule.manual and "\nAfter:\n" in rule.manual, rule.kind


def test_every_known_cure_is_proved_by_a_check():
    folder = Path(registry.__file__).parent
    rules = [rule for rule in all_rules() if rule.find and rule.kind not in OF_MODULES]
    sources = {
        rule.kind: (folder / rule.family / f"{rule.kind.replace('-', '_')}.py").read_text("utf-8") for rule in rules
    }
    curing = {kind for kind, source in sources.items() if re.search(r"\bcure(_if)?\(", source)}
    curing.remove("feature-does-not-match")  # it needs the worker, so tfrecord-feature-length-differs proves it
    assert curing and not curing - {example.kind for example in FAULTS if "--- check" in example.body}


def test_no_rule_reaches_into_a_live_object():
    sources = Path(registry.__file__).parent.rglob("*.py")
    assert not [path.name for path in sources if re.search(r"\.(live|namespace|locals)\b", path.read_text("utf-8"))]


def test_the_catalogue_is_current():
    assert PATH.read_text("utf-8") == catalogue(), "run: python docs/make_catalogue.py"
