"""%tfnb check: each silent fault, its fix, and silence on programs that work."""

import json
from pathlib import Path

import pytest
from cards import assert_snapshot, card_in

from tfnbhelper.rules.registry import all_rules, rule_named

DENSE = "model = keras.Sequential([keras.Input((4,)), layers.Dense({})])\n"
FITTED = "model.compile('adam', {})\nlog = model.fit(x, {}, verbose=0)"
ROWS = "rows = tf.random.stateless_normal((400, 8), [1, 2])\n"
FAULTS = [
    (
        "loss-broadcasts",
        DENSE.format(1) + "def error(a, b):\n    return tf.reduce_mean(tf.square(model(a) - b))\n"
        "for a, b in tf.data.Dataset.from_tensor_slices((x, x[:, 0])).batch(40):\n    loss = error(a, b)",
        "assert np.isclose(loss, np.mean((model(x)[:, 0] - x[:, 0]) ** 2))",
    ),
    (
        "list-stacked",
        "def pair(row):\n    return [row, 2 * row], 1\ndata = tf.data.Dataset.from_tensor_slices(x).map(pair)",
        "assert isinstance(data.element_spec[0], tuple)",
    ),
    (
        "result-dropped",
        "data = tf.data.Dataset.range(9)\ndata.batch(3)\nfirst = next(iter(data))",
        "assert first.shape == (3,)",
    ),
    (
        "result-dropped",
        "data = tf.data.Dataset.range(9)\ndata.map(lambda n: n + 1)\ndata = data.batch(3)\nfirst = next(iter(data))",
        "assert next(iter(data))[0] == 1",
    ),
    (
        "result-dropped",
        "@tf.function\ndef rows(n):\n    found = tf.TensorArray(tf.int32, size=n, element_shape=())\n"
        "    for i in tf.range(n):\n        found.write(i, i)\n    return found.stack()\nout = rows(tf.constant(3))",
        "assert out.numpy().tolist() == [0, 1, 2]",
    ),
    (
        "loop-over-batch",
        ROWS + "unit = tf.map_fn(lambda row: row / tf.norm(row), rows)",
        "assert unit.shape == (400, 8)",
    ),
    (
        "loop-over-batch",
        ROWS + "_, out = tf.while_loop(lambda i, a: i < 400, lambda i, a: (i + 1, a.write(i, tf.norm(rows[i]))), "
        "(0, tf.TensorArray(tf.float32, 400)))",
        "np.testing.assert_allclose(out.stack(), tf.norm(rows, axis=1), rtol=1e-5)",
    ),
    (
        "empty-tensorboard-graph",
        DENSE.format(1) + "writer = tf.summary.create_file_writer('logs')\ntf.summary.trace_on(graph=True)\nmodel(x)\n"
        "with writer.as_default():\n    tf.summary.trace_export('model', step=0)",
        "writer.flush(); import glob\nassert any(b'MatMul' in open(f, 'rb').read() for f in glob.glob('logs/*'))",
    ),
    (
        "logits-and-probabilities",
        DENSE.format("3, 'softmax'")
        + FITTED.format("keras.losses.SparseCategoricalCrossentropy(from_logits=True)", "ids"),
        "assert not model.loss.get_config()['from_logits']",
    ),
    (
        "logits-and-probabilities",
        DENSE.format(3) + FITTED.format("'sparse_categorical_crossentropy'", "ids"),
        "assert model.loss.get_config()['from_logits'] and int(model.optimizer.iterations) == 2",
    ),
    (
        "softmax-over-one-unit",
        DENSE.format("1, activation='softmax'") + FITTED.format("'binary_crossentropy'", "ids % 2"),
        "assert np.ptp(model(x)) > 0",
    ),
    (
        "nan-in-data",
        "x = np.where(x > 0.99, np.nan, x)\n" + DENSE.format(1) + FITTED.format("'mse'", "ids"),
        "assert np.isfinite(log.history['loss'][0])",
    ),
    (
        "labels-beyond-outputs",
        "y = ids + 1\n"
        + DENSE.format("3, 'softmax'")
        + FITTED.format("'sparse_categorical_crossentropy', jit_compile=True", "y"),
        "assert np.isfinite(log.history['loss'][0])",
    ),
    (
        "function-retraces",
        "@tf.function\ndef scaled(a, step):\n    return a * step\nfor step in range(6):\n    out = scaled(x, step)",
        "assert scaled.experimental_get_tracing_count() == 1 and np.allclose(out, 5 * x)",
    ),
    (
        "function-retraces",
        "@tf.function\ndef total(a):\n    return tf.reduce_sum(a)\nsums = [total(x[:n]) for n in range(1, 8)]",
        "assert total.experimental_get_tracing_count() <= 2",
    ),
]
PROGRAMS = sorted(Path(__file__).parents[1].glob("tests/programs/*.ipy"))


def checked(kernel):
    return json.loads(kernel.ok("%tfnb check --json").stdout)


@pytest.mark.parametrize(("kind", "code", "holds"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_found_and_mended(shared, kind, code, holds):
    shared.ok(code)
    (found,) = checked(shared)
    assert found["kind"] == kind and found["origin"]["code"] in code
    assert kind in shared.ok("%tfnb check").card["text/plain"]
    if not rule_named(kind).examine and code == next(fault[1] for fault in FAULTS if fault[0] == kind):
        assert_snapshot(kind, card_in(shared))
    shared.ok(shared.fix(), holds)
    assert checked(shared) == []


def test_every_check_is_covered():
    of_training = {
        rule.kind for rule in all_rules() if rule.examine and not rule.check
    }  # test_training.py covers those
    assert {fault[0] for fault in FAULTS} - of_training == {rule.kind for rule in all_rules() if rule.check}


def test_the_trial_compares_results_and_speed(kernel):
    kernel.ok(
        "%config TFNBHelper.trial = 'auto'",
        ROWS + "unit = tf.map_fn(lambda row: row / tf.norm(row), tf.tile(rows, [9, 1]))",
    )
    (fix,) = checked(kernel)[0]["fixes"]
    assert fix["trial"] == "passed" and "the results agree, and it is" in fix["trial_note"]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_working_programs_are_left_alone(shared, path):
    shared.ok("%reset -f", path.read_text("utf-8"))
    assert checked(shared) == []
