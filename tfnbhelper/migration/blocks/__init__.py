"""Replacements for removed building blocks. Their code is put into the user's, which so needs nothing of ours."""

from __future__ import annotations

import ast
import re
from functools import cache
from pathlib import Path

from tfnbhelper.model.message import say
from tfnbhelper.source.units import SourceText

_LAYERS = (
    *("dense", "conv1d", "conv2d", "conv2d_transpose", "max_pooling1d", "max_pooling2d", "average_pooling2d"),
    *("flatten", "dropout", "batch_normalization", "average_pooling1d"),
)
_CONTRIB = {
    **{
        name: f"contrib_{name}"
        for name in ("fully_connected", "conv2d", "conv2d_transpose", "max_pool2d", "avg_pool2d")
    },
    **{name: f"contrib_{name}" for name in ("dropout", "batch_norm", "flatten", "repeat", "embed_sequence")},
    **{name: f"contrib_{name}" for name in ("xavier_initializer", "variance_scaling_initializer")},
    **{name: f"contrib_{name}" for name in ("l1_regularizer", "l2_regularizer", "apply_regularization")},
    **{
        name: f"contrib_{name}"
        for name in ("linear", "softmax", "one_hot_encoding", "stack", "layer_norm", "instance_norm")
    },
    "optimize_loss": "contrib_optimize_loss",
    "convolution2d_transpose": "contrib_conv2d_transpose",
    "convolution2d": "contrib_conv2d",
    "xavier_initializer_conv2d": "contrib_xavier_initializer",
}
_CELLS = (
    "BasicRNNCell",
    "BasicLSTMCell",
    "LSTMCell",
    "GRUCell",
    "MultiRNNCell",
    "DropoutWrapper",
    "LSTMStateTuple",
    "RNNCell",
    "ResidualWrapper",
)
# Old full name: the name of its replacement.
BLOCKS = {
    **{f"tensorflow.layers.{name}": f"tf1_{name}" for name in _LAYERS},
    **{f"tensorflow.contrib.{home}.{old}": new for old, new in _CONTRIB.items() for home in ("layers", "slim")},
    **{f"tensorflow.contrib.{home}.arg_scope": "contrib_arg_scope" for home in ("slim", "framework")},
    **{f"tensorflow.{home}.{name}": f"TF1{name}" for name in _CELLS for home in ("nn.rnn_cell", "contrib.rnn")},
    **{f"tensorflow.layers.{name}": f"TF1{name}" for name in ("Dense", "Conv2D", "BatchNormalization")},
    "tensorflow.contrib.rnn.OutputProjectionWrapper": "TF1OutputProjectionWrapper",
    "tensorflow.contrib.rnn.LSTMBlockCell": "TF1LSTMCell",
    "tensorflow.contrib.legacy_seq2seq.rnn_decoder": "contrib_rnn_decoder",
    "tensorflow.contrib.training.HParams": "ContribHParams",
    **{
        f"tensorflow.contrib.learn.preprocessing.VocabularyProcessor{member}": f"ContribVocabularyProcessor{member}"
        for member in ("", ".restore")
    },
    **{f"keras.{home}.cosine_proximity": "keras2_cosine_proximity" for home in ("losses", "metrics")},
    "keras.backend.random_binomial": "keras2_random_binomial",
    "tensorflow.contrib.seq2seq.sequence_loss": "contrib_sequence_loss",
    "tensorflow.contrib.legacy_seq2seq.sequence_loss_by_example": "contrib_sequence_loss_by_example",
    "tensorflow.examples.tutorials.mnist.input_data.read_data_sets": "tf1_read_data_sets",
    "tensorflow.contrib.learn.python.learn.datasets.mnist.read_data_sets": "tf1_read_data_sets",
    "tensorflow.estimator.Estimator": "TF1Estimator",
    "tensorflow.estimator.EstimatorSpec": "tf1_estimator_spec",
    "tensorflow.estimator.inputs.numpy_input_fn": "tf1_numpy_input_fn",
    **{f"tensorflow.estimator.ModeKeys.{mode}": f"TF1ModeKeys.{mode}" for mode in ("TRAIN", "EVAL", "PREDICT")},
    "keras.layers.merge": "keras1_merge",
    "keras.layers.Merge": "keras1_merge_models",
    "keras.engine.topology.Merge": "keras1_merge_models",
    "keras.layers._Merge": "Keras2Merge",
    "keras.backend.function": "keras2_function",
    "keras.wrappers.scikit_learn.KerasClassifier": "Keras2Classifier",
    "keras.wrappers.scikit_learn.KerasRegressor": "Keras2Regressor",
}
# How a replacement differs from what it replaces.
DIFFERENCES = {
    "contrib_optimize_loss": say("optimize_loss writes no summaries."),
    **dict.fromkeys(
        ("Keras2Classifier", "Keras2Regressor"),
        say("The wrapper takes only a function as build_fn; SciKeras does more."),
    ),
    "TF1Estimator": say("The Estimator trains, evaluates and predicts, but writes no summaries and exports nothing."),
    "tf1_read_data_sets": say("Where the folder lacks the MNIST files, the digits come from keras.datasets."),
    "keras1_merge_models": say("The merged models need to know their input shapes."),
}


# The files in code/, in an order in which they can be run. They are read, and never imported.
_FILES = ("layers", "contrib", "cells", "mnist", "keras_1", "keras_2", "scikit_learn", "estimator")


def _is_heading(node: ast.stmt) -> bool:
    """The docstring, and the imports of other blocks and of what `preamble.py` imports in the user's own way."""
    if isinstance(node, ast.ImportFrom):
        return node.level > 0 or node.module == "tensorflow"
    return isinstance(node, (ast.Import, ast.Expr))


@cache
def _sources() -> dict[str, str]:
    found = {}
    for file in _FILES:
        unit = SourceText((Path(__file__).parent / "code" / f"{file}.py").read_text("utf-8"))
        for statement in (s for s in unit.statements if not _is_heading(s.node)):
            (name,) = statement.effects.binds
            found[name] = unit.text[statement.start : unit.line_end(statement.last_line)]
    return found


def is_block(name: str) -> bool:
    return name in _sources() and not _sources()[name].startswith("from ")


def code_of(names: set[str], present: set[str]) -> str:
    """The definitions of some blocks and of those that they use, but for the ones that are `present`."""
    needed: set[str] = set()
    pending = list(names)
    while pending:
        if (name := pending.pop()) not in needed | present:
            needed.add(name)
            pending += _sources().keys() & re.findall(r"\w+", _sources()[name])
    return "\n\n\n".join(source for name, source in _sources().items() if name in needed)
