"""Each operator alone, on a real failure: the edit that it ranks first."""

import pytest
from replays import case_of

from tfnbhelper.proposals import search
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.operators import (
    arguments,
    batches,
    conversions,
    layers,
    maps,
    operands,
    siblings,
    sizes,
    staleness,
    steps,
)
from tfnbhelper.source.edits import apply

START = """\
import numpy as np, tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
x = np.ones((40, 4), "float32")
# %%
"""
MAPS = "inputs = keras.Input((8, 8, 3))\n"
FAULTS = [
    (sizes.set_size, "w = tf.Variable(tf.zeros([5, 2]))\ntf.matmul(x, w)", "tf.zeros([4, 2])"),
    (sizes.read_another_axis, "w = tf.zeros([x.shape[0], 2])\ntf.matmul(x, w)", "x.shape[-1]"),
    (sizes.fit_reshape, "layers.Reshape((5, 4))(keras.Input((24,)))", "Reshape((6, 4))"),
    (batches.free_the_rows, "batch_size = 64\ntf.reshape(x, [batch_size * 2, 2])", "[-1, 2]"),
    (batches.follow_the_batch, "def f(rows):\n    return rows + tf.ones((64, 4))\nf(tf.constant(x))", "(len(rows), 4)"),
    (arguments.set_option, "layers.LSTM(2)(layers.LSTM(3)(keras.Input((5, 4))))", "LSTM(3, return_sequences=True)"),
    (arguments.pad_convolutions, MAPS + "layers.Add()([inputs, layers.Conv2D(3, 3)(inputs)])", 'padding="same"'),
    (conversions.convert_value, "layers.Conv2D(2, 3)(tf.ones((2, 8, 8)))", "tf.ones((2, 8, 8))[..., None]"),
    (steps.drop_step, "rows = np.transpose(x)\ntf.matmul(rows, tf.ones((4, 2)))", "rows = x\n"),
    (layers.drop_layer, MAPS + "h = layers.Flatten()(inputs)\nlayers.Conv2D(2, 3)(h)", "h = inputs\n"),
    (layers.exchange_layer, "layers.Conv2D(2, (3, 3))(keras.Input((8, 3)))", "layers.Conv1D(2, 3)"),
    (
        maps.project_shortcut,
        MAPS + "layers.Add()([inputs, layers.Conv2D(6, 1)(inputs)])",
        "[layers.Conv2D(6, 1)(inputs), ",
    ),
    (operands.reorient_product, "tf.matmul(x, tf.ones((6, 4)))", "transpose_b=True"),
    (operands.join_otherwise, "tf.concat([x, x[:, :2]], axis=0)", "axis=1"),
    (siblings.use_sibling, "y_train, y_test, x_test = x, x[:8], x[:8]\ntf.add(x_test, y_train)", "(x_test, y_test)"),
    (
        staleness.compute_again,
        "rows = x[:8]\n# %%\nwide = np.abs(rows)\n# %%\nrows = x[:9]\n# %%\ntf.add(wide, rows)",
        "wide = np.abs(rows)\ntf.add",
    ),
]


def edited(case, candidate):
    edits = candidate.recipe.edits
    return "\n".join(apply(unit.text, [e for e in edits if e.unit == unit.key]) for unit in case.history.cells)


@pytest.mark.parametrize(("operator", "code", "expected"), FAULTS, ids=[fault[0].__name__ for fault in FAULTS])
def test_the_first_candidate(operator, code, expected):
    case = case_of(START + code)
    assert expected in edited(case, search.candidates(case, mismatch_of(case), [operator])[0])


def test_no_candidate_leaves_samples_out():
    case = case_of(START + "for start in range(0, len(x), 16):\n    tf.reshape(x[start : start + 16], [32, 2])")
    assert all(
        "len(x)" in edited(case, found) for found in search.candidates(case, mismatch_of(case), [sizes.set_size])
    )


def test_test_data_never_stands_in_for_training_data():
    case = case_of(START + "x_train, x_test, labels = x, x[:8], x[:8]\ntf.add(x_train, labels)")
    found = search.candidates(case, mismatch_of(case), [siblings.use_sibling])
    assert all("(x_test, labels)" not in edited(case, candidate) for candidate in found)
