"""A loop that tries several settings gets no card unasked, though its last run diverges."""

import pytest

from tfnbhelper.provenance.comparisons import compares_settings
from tfnbhelper.provenance.training import Training
from tfnbhelper.source.history import History
from tfnbhelper.source.units import SourceText

SETUP = """\
from tensorflow import keras
def build(rate=0.1, units=1):
    net = keras.Sequential([keras.Input((4,)), keras.layers.Dense(units)])
    net.compile(keras.optimizers.SGD(rate), "mse")
    return net
def train(rate):
    net = build(rate)
    return net.fit(x, ids, epochs=3, verbose=0)
model = build()
"""
STEP = """
    for batch in batches:
        with tf.GradientTape() as tape:
            loss = (w * batch) ** 2
        """
SWEEP = "for rate in [0.01, 1e12]:\n    model = build(rate)\n    log = model.fit(x, ids, epochs=3, verbose=0)"


def is_comparison(code):
    cells = [SourceText(SETUP, 0), SourceText(code, 1)]
    return compares_settings(Training(History(cells), {}, cells[1].statements[-1]))


@pytest.mark.parametrize(
    "code",
    [
        SWEEP,
        "logs = {a: train(a) for a in rates}",
        "for i in range(len(rates)):\n    logs.append(train(rates[i]))",
        "for name in ('adam', 'sgd'):\n    model.compile(name, 'mse')\n    model.fit(x, ids, epochs=1)",
        "for a, size in grid:\n    build(a).fit(rows.batch(size), epochs=1)",
        "for a in rates:\n    for rows in folds:\n        build(a).fit(x[rows], ids[rows], epochs=1)",
        "for a in rates:\n    model.optimizer.learning_rate = a\n    model.train_on_batch(x, ids)",
        "for a in rates:\n    model.optimizer.learning_rate.assign(a)\n    model.fit(x, ids, epochs=1)",
        "a = 0.001\nwhile a < 100:\n    train(a)\n    a *= 10",
        f"for a in rates:\n    w.assign(1.0){STEP}w.assign_sub(a * tape.gradient(loss, w))",
        f"for a in rates:\n    sgd = keras.optimizers.SGD(a){STEP}sgd.apply_gradients([(tape.gradient(loss, w), w)])",
    ],
)
def test_a_comparison(code):
    assert is_comparison(code)


@pytest.mark.parametrize(
    "code",
    [
        "train(1e12)",
        "for epoch in range(9):\n    model.fit(x, ids, epochs=1)",
        "for epoch in range(9):\n    model.optimizer.learning_rate = 0.9**epoch\n    model.fit(x, ids, epochs=1)",
        "for fold, rows in enumerate(folds):\n    print(fold)\n    build().fit(x[rows], ids[rows], epochs=1)",
        "for rows in folds:\n    build(units=x[rows].shape[1]).fit(x[rows], x[rows], epochs=1)",
        "for _ in range(3):\n    train(0.1)",
        f"for epoch in range(9):{STEP}w.assign_sub(5 * tape.gradient(loss, w))",
    ],
)
def test_one_setting_throughout(code):
    assert not is_comparison(code)


def test_in_a_kernel(shared):
    assert not shared.ok(SETUP, SWEEP).card
    assert not shared.value("bool(np.isfinite(log.history['loss'][-1]))")
    assert shared.ok("model = build(1e12)\nmodel.fit(x, ids, epochs=3, verbose=0)").card
