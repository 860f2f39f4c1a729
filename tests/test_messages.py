"""The rows of rules/messages, and what is said of an error that no row knows either.

In messages.txt, `=== ` opens code that raises a row's error, and `=2= ` code that does on Keras 2. `--- ` opens the
text of an error. A row has that alone if it needs a GPU, a broken install, another package or an earlier version.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from cards import assert_snapshot, card_in
from setups import KERAS_2, KERAS_2_10, OLDER_KERAS

from tfnbhelper.cli.saved_errors import _case
from tfnbhelper.cli.tracebacks import errors_in
from tfnbhelper.evidence.messages import gist
from tfnbhelper.rules.registry import all_rules, rule_named
from tfnbhelper.rules.table import all_rows, looked_up

EXAMPLES = re.findall(
    r"^(===|=2=|---) (.*?)\n(.*?)(?=^(?:===|=2=|---) |\Z)",
    Path(__file__).with_name("messages.txt").read_text("utf-8"),
    re.M | re.S,
)
ROWS = {f"{row.kind}: {row.title}": row for row in all_rows()}
# For each kind that has nothing but rows, the first code that gets its card in a kernel.
FOR_SNAPSHOTS = {
    ROWS[name].kind: body
    for sign, name, body in reversed(EXAMPLES)
    if sign == "===" and ROWS[name].only != "saved" and rule_named(ROWS[name].kind).family == "messages"
}
COMPILED = """\
v1 = tf.compat.v1
def compiled():
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
    model.compile("sgd", "mse")
    return model
def two_headed():
    rows = keras.Input((4,))
    model = keras.Model(rows, [layers.Dense(1)(rows), layers.Dense(1)(rows)])
    model.compile("sgd", ["mse", "mse"])
    return model
def v1_compiled(loss="mse"):
    model = keras.Sequential([layers.Dense(3, input_shape=(4,))])
    model.compile("sgd", loss)
    return model"""
WHICH_ROW = """\
def _row():
    import sys
    from tfnbhelper import pipeline
    from tfnbhelper.rules.table import looked_up
    history = pipeline.History(get_ipython()._tfnbhelper.cells.units)
    found = looked_up(pipeline.open_case(pipeline.Failure(sys.last_value), history, globals()))
    return found and f"{found[0].kind}: {found[0].title}"
"""


def is_quick(sign, name):
    """Every run reads each text, and raises the errors of a CPU's kernels and of the rows with several conditions."""
    row = ROWS[name]
    keys = [row.blame, row.edit, row.within, row.line, row.only, row.first, row.raised_in, row.on_disk]
    return sign == "---" or row.kind == "matmul-sizes" or len(list(filter(None, keys))) > 1


def examples(wanted):
    found = [
        pytest.param(name, body, id=name, marks=[] if is_quick(sign, name) else [pytest.mark.slow])
        for sign, name, body in EXAMPLES
        if sign == wanted
    ]
    return pytest.mark.parametrize(("name", "body"), found)


def test_every_row_has_a_kind_and_an_example():
    assert {name for _, name, _ in EXAMPLES} == ROWS.keys()
    assert all(rule_named(row.kind) for row in all_rows())
    assert {rule.kind for rule in all_rules() if rule.family == "messages"} <= {row.kind for row in all_rows()}


def assert_text_is_answered(text, name):
    row, finding = looked_up(_case(errors_in(text)[-1], []))
    assert row == ROWS[name] and finding.advice and not re.search(r"\{\w+\}", finding.summary), text


def assert_code_is_answered(kernel, code, name):
    kernel.ok(COMPILED, WHICH_ROW)
    reply = kernel.fails(code)
    if ROWS[name].only == "saved":  # in a kernel, a rule that sees the values answers these
        assert_text_is_answered("\n".join(reply.of_type("error")[0]["traceback"]), name)
    else:
        assert kernel.value("_row()") == name, reply.error
        found = kernel.diagnosis()
        assert found["kind"] != "unknown" and found["advice"], reply.error


@examples("===")
@pytest.mark.skipif(OLDER_KERAS, reason="the wordings are those of the current Keras")
def test_raised(shared, name, body):
    assert_code_is_answered(shared, body, name)
    if body == FOR_SNAPSHOTS.get(kind := ROWS[name].kind):
        assert_snapshot(kind, card_in(shared))


@examples("=2=")
@pytest.mark.skipif(not KERAS_2 or KERAS_2_10, reason="the wordings are those of the last Keras 2")
def test_raised_by_keras_2(shared, name, body):
    assert_code_is_answered(shared, body, name)


@examples("---")
def test_shown(name, body):
    assert_text_is_answered(body, name)


@pytest.mark.slow
def test_rows_and_rules_know_the_wordings_with_and_without_onednn(shared):
    """Whether oneDNN is on depends on the processor. This runs the examples with the other setting."""
    shared.ok("from tensorflow.python.util._pywrap_util_port import IsMklEnabled")
    other = "0" if shared.value("IsMklEnabled()") else "1"
    of_kernels = "test_raised or test_fault and (dtypes/ or labels/ or layers/ or ops/)"
    files = [__file__, str(Path(__file__).with_name("test_rules.py"))]
    command = [sys.executable, "-m", "pytest", *files, "-q", "-n0", "-m", "", "-k", of_kernels, "-pno:cacheprovider"]
    done = subprocess.run(command, env=os.environ | {"TF_ENABLE_ONEDNN_OPTS": other}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:]


def test_every_kind_has_advice():
    assert all(rule.advice.endswith((".", ")")) and "Advice" not in rule.explanation for rule in all_rules())


def test_advice_names_the_fix_and_is_shown_only_without_one(shared):
    shared.ok(COMPILED, "rows = tf.data.Dataset.from_tensor_slices((x, ids)).batch(8)")
    card = shared.fails("compiled().evaluate(rows, ids)").card["text/plain"]
    assert "Leave it out: see `compiled().evaluate(rows, ids)`" in shared.diagnosis()["advice"]
    assert "Leave the labels out" not in card
    assert "Take the name from model.summary()" in shared.fails("compiled().get_layer('absent')").card["text/plain"]


def test_an_unknown_error_shows_the_argument_that_was_refused(shared):
    shared.ok("settings = {'mode': 'sideways'}\nmode = settings['mode']")
    shared.fails("tf.pad(x, [[1, 1], [1, 1]], mode)")
    found = shared.diagnosis()
    assert found["kind"] == "unknown" and "pad was given mode, which is 'sideways'" in found["summary"]
    assert found["origin"] is None and "mode" in found["advice"]
    assert [source["code"] for source in found["sources"]] == ["settings = {'mode': 'sideways'}"]


def test_the_innermost_message_is_shown():
    wrapper = "Error when computing loss for output 'a'. Received target shape (4, 3) and prediction shape (4, 3).\n"
    assert gist(wrapper + "The real one.") == "The real one." and gist(wrapper).startswith("Error when")
