"""The witnesses that the worker takes: the old code against the new, a model that is called, and the next error."""

from kernels import PRELUDE
from setups import needs_keras_3

pytestmark = needs_keras_3


def settled(kernel, *cells):
    """Every fix of the last cell's error, the withdrawn ones too."""
    kernel.ok("%xmode Plain\n%reset -f", PRELUDE, *cells[:-1])
    kernel.fails(cells[-1])
    kernel.ok("%tfnb json")
    last = "__import__('tfnbhelper').last()"
    return kernel.value(f"[(f.trial, f.applicability, f.witness or f.trial_note) for f in {last}.fixes]")


def test_a_function_in_a_graph_is_compared_on_its_real_values(_warm):
    step = "@tf.function\ndef spread(rows):\n    return np.abs(rows - 0.5) * 2"
    (trial, applicability, witness), *_ = settled(_warm, step, "spread(tf.constant(x))")
    assert (trial, applicability) == ("passed", "safe") and "On your values" in witness


def test_a_sum_that_overflows_gives_way_to_the_one_that_does_not(_warm):
    first, second = settled(_warm, "pixels = tf.constant([200, 100], tf.uint8)", "total = pixels.sum()")
    assert first[0] == "withdrawn" and "gives 44 where the old code gives 300" in first[2]
    assert second[:2] == ["passed", "costly"]


def test_a_branch_that_the_real_values_do_not_take_is_compared_too(_warm):
    step = "@tf.function\ndef nearest(rows):\n    return np.where(rows[0] < 0, np.round(rows[1] * 10, 1), rows[1])"
    first, *_ = settled(_warm, step, "nearest(tf.constant(x) ** 2)")
    assert first[0] == "withdrawn"


def test_code_that_draws_at_random_cannot_be_compared(_warm):
    step = "def jitter(row):\n    return np.abs(row + np.random.normal(0, 0.1))"
    first, *_ = settled(_warm, step, "rows = tf.data.Dataset.from_tensor_slices(x).map(jitter)")
    assert first[:2] == ["passed", "choice"]
    _warm.ok(_warm.fix(), "assert len({float(row[0]) for row in rows.take(1).repeat(4)}) > 1")


def test_a_draw_that_would_be_frozen_leaves_no_fix(_warm):
    step = "import random\ndef jitter(row):\n    return np.abs(row + random.random())"
    assert settled(_warm, step, "rows = tf.data.Dataset.from_tensor_slices(x).map(jitter)") == []


def test_a_model_that_is_only_built_is_called(_warm):
    _warm.ok("%reset -f", PRELUDE)
    _warm.fails("model = keras.Sequential([keras.Input((5, 4)), layers.LSTM(3), layers.LSTM(2)])")
    best = _warm.diagnosis()["fixes"][0]
    assert best["applicability"] == "safe" and "two batch sizes" in best["trial_note"]


def test_a_fix_whose_values_fail_further_on_is_withdrawn(_warm):
    code = "cells = tf.reshape(x, [-1, 7])\nfirst, second = tf.unstack(cells[:, 5:], 2, axis=1)"
    assert {trial for trial, _, _ in settled(_warm, code)} == {"withdrawn"}


def test_what_is_only_stored_elsewhere_cannot_be_compared(_warm):
    step = (
        "total = tf.Variable(0.0)\n@tf.function\ndef note(rows):\n    total.assign_add(np.sum(rows))\n    return rows"
    )
    first, *_ = settled(_warm, step, "note(tf.constant(x))")
    assert first[:2] == ["passed", "choice"]
