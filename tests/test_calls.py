"""One name for a call, and its arguments by parameter."""

import pytest

from tfnbhelper.library.calls import argument, bind, first_argument, is_call, name_of, operand, package_of, short_name
from tfnbhelper.migration.program import Texts
from tfnbhelper.source import edits
from tfnbhelper.source.history import History
from tfnbhelper.source.refs import ref_of
from tfnbhelper.source.units import SourceText


def last(code):
    unit = SourceText(code)
    return ref_of(History([unit]), unit.statements[-1]).expression


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("import tensorflow as t; t.keras.layers.Convolution2D(3)", "keras.layers.Conv2D"),
        ("from tf_keras.layers import MaxPool2D as Pool; Pool()", "keras.layers.MaxPooling2D"),
        ("from keras.layers.core import Dense; Dense(1)", "keras.layers.Dense"),
        ("import keras; L = keras.layers; D = L.Dense; D(1)", "keras.layers.Dense"),
        ("import keras; keras.Sequential()", "keras.models.Sequential"),
        ("import tensorflow as tf; tf.math.reduce_mean(x)", "tensorflow.reduce_mean"),
        ("import tensorflow as tf; tf.float32", "tensorflow.float32"),
        ("from tf_keras.layers import *\nDense(1)", "keras.layers.Dense"),
        ("from os.path import *\njoin(a)", "os.path.join"),
        ("np.reshape(x, 3)", "numpy.reshape"),
        ("layers.Dense(1)", "keras.layers.Dense"),
        ("Dense(1)", "keras.layers.Dense"),
        ("layers.append(1)", ".append"),
        ("np = load(); np.reshape(3)", ".reshape"),
        ("np.ones(3).reshape(3)", ".reshape"),
        ("len(x)", "builtins.len"),
        ("class Dense: pass\nDense(1)", "own:Dense"),
        ("def len(x): pass\nlen(x)", "own:len"),
        ("Dense(1)(x)", ".__call__"),
        ("dense = Dense(1); dense(x)", ".__call__"),
        ("mystery(x)", "mystery"),
        ("x = 1; x", ""),
    ],
)
def test_a_call_has_one_name(code, name):
    assert name_of(last(code)) == name


@pytest.mark.parametrize(
    ("code", "fitting", "other"),
    [
        ("Conv2D(1)", "Conv2D layers.Conv2D Conv* keras.layers.* keras.*", "2D .Conv2D Conv tensorflow.*"),
        ("x.reshape(1)", "reshape .reshape .re*", "numpy.reshape shape"),
        ("np.reshape(x, 1)", "reshape numpy.reshape numpy.*", ".reshape"),
        ("tf.experimental.numpy.sum(x)", "sum tensorflow.*", "numpy.*"),
        ("Sequential()", "keras.Sequential models.Sequential", "Model"),
        ("class Dense: pass\nDense()", "own:Dense own:*", "Dense *ense layers.*"),
        ("np.reshape", "", "reshape"),
    ],
)
def test_names_match_by_their_ends(code, fitting, other):
    call = last(code)
    assert [name for name in f"{fitting} {other}".split() if is_call(call, name)] == fitting.split()


@pytest.mark.parametrize(
    ("code", "given"),
    [
        ("model.compile('adam', 'mse', metrics=m)", {"optimizer": "'adam'", "loss": "'mse'", "metrics": "m"}),
        ("Conv2D(8, 3, 2)", {"filters": "8", "kernel_size": "3", "strides": "2"}),
        ("np.argmax(p, 1)", {"a": "p", "axis": "1"}),
        ("p.argmax(1)", {"axis": "1"}),
        ("tf.keras.optimizers.legacy.Adam(0.1)", {"learning_rate": "0.1"}),
        ("Dense(*sizes, 'relu')", {}),
        ("mystery(1, axis=2)", {"axis": "2"}),
        ("def fit(rows, rate): pass\nfit(a, b)", {"rows": "a", "rate": "b"}),
        ("class Dense:\n  def __init__(self, width): pass\nDense(3)", {"width": "3"}),
        ("loss = keras.losses.Huber(); loss(a, b)", {"y_true": "a", "y_pred": "b"}),
        ("LSTM(3)(x, state)", {"inputs": "x", "initial_state": "state"}),
        ("model = Sequential(); model(x, True)", {"inputs": "x", "training": "True"}),
    ],
)
def test_arguments_are_bound_by_the_signature(code, given):
    assert {name: ref.text for name, ref in bind(last(code)).items()} == given


def test_a_parameter_is_found_under_its_other_names():
    assert argument(last("tf.one_hot(y, 10)"), "num_classes").text == "10"
    assert argument(last("np.reshape(x, newshape=s)"), "shape").text == "s"


@pytest.mark.parametrize("code", ["x.reshape(3)", "np.reshape(x, 3)", "tf.reshape(shape=3, tensor=x)", "mystery(x)"])
def test_the_operand_is_the_receiver_or_the_first_argument(code):
    assert operand(last(code)).text == "x"


def test_short_names_and_packages():
    codes = ["tf.keras.layers.MaxPool2D()", "model = f(); model(x)", "x.shape", "len(x)", "np.sum(x)"]
    assert [short_name(last(code)) for code in codes] == ["MaxPooling2D", "model", "shape", "len", "sum"]
    assert [package_of(last(code)) for code in codes] == ["keras", "", "", "", "numpy"]


def test_nothing_is_no_call():
    assert not (is_call(None, "*") or name_of(None) or argument(None, "x") or first_argument(None) or operand(None))


def test_an_argument_is_set_where_it_stands():
    code = "tf.concat([a, b], 0)"
    assert edits.apply(code, edits.set_argument(last(code), "axis", "1")) == "tf.concat([a, b], 1)"


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("from lab import Dense; Dense(1)", "own:Dense"),
        ("import lab; lab.Dense(1)", "own:Dense"),
        ("from lab import model; model.fit(x)", ".fit"),
        ("import lab; lab.model.fit(x)", ".fit"),
        ("from lab import *; xp.sum(x)", "numpy.sum"),
    ],
)
def test_names_from_a_module_of_the_users(code, name):
    lab, cell = SourceText("import numpy as xp\nclass Dense: pass\nmodel = make()", file="lab.py"), SourceText(code)
    assert name_of(ref_of(Texts([cell], {"lab": lab}), cell.statements[-1]).expression) == name
