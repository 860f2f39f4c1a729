"""The libraries' own names and signatures. benchmarks/list_names.py writes the table, so no library is loaded."""

from __future__ import annotations

import json
import re
from functools import cache
from pathlib import Path

_WAYS_TO_KERAS = (
    r"^(tensorflow\.(compat\.v1\.|python\.|contrib\.keras\.(python\.|api\.)?|contrib\.)?keras|keras\.(api|src))\b"
)

# Modules of older versions, whose contents are also in the package above them.
INNER_MODULE = (
    r"keras\.(layers|utils|optimizers|mixed_precision)\.(?:\w+_utils?|\w+_v2|core|convolutional|pooling|recurrent|merge"
    r"|normalization|advanced_activations|embeddings|wrappers|noise|experimental\.preprocessing|experimental"
    r"|preprocessing)"
)

_SPELLINGS = {
    r"^tf_keras\b": "keras",
    r"^keras\.saving\.(?=(load|save)_model$)": "keras.models.",
    r"Convolution(?=\dD)": "Conv",
    r"MaxPool(?=\dD)": "MaxPooling",
    r"AvgPool(?=\dD)": "AveragePooling",
}
USUAL_ALIASES = {
    "tf": "tensorflow",
    "np": "numpy",
    "pd": "pandas",
    "keras": "keras",
    "K": "tensorflow.keras.backend",
    "plt": "matplotlib.pyplot",
}
# Where a name that is shown without its import is looked for, in this order.
_USUAL_HOMES = (
    *("keras.layers", "keras.models", "keras.optimizers", "keras.losses", "keras.callbacks", "keras.utils"),
    *("keras.applications", "keras.preprocessing.image", "sklearn.model_selection", "sklearn.metrics", "keras"),
)
HAS_WEIGHTS = re.compile(r"Dense|Conv|LSTM|GRU|RNN|Embedding|Normalization|Attention|PReLU|add_weight")


@cache
def _table() -> dict[str, dict[str, str]]:
    """For each module its names. Each has its positional parameters, or "=" and the module of its usual name."""
    modules = json.loads(Path(__file__).with_name("signatures.json").read_text("ascii"))
    return {
        module: {name: entry for entry, names in entries.items() for name in names.split()}
        for module, entries in modules.items()
    }


def _entry(name: str) -> str | None:
    module, _, word = name.rpartition(".")
    return _table().get(module, {}).get(word)


@cache
def with_plain_keras(name: str) -> str:
    """The name as it would be with `import keras`, in the spelling that it has."""
    name = re.sub(r"^keras_(preprocessing|applications)\b", r"keras.\1", name.replace(".compat.v2", ""))
    return re.sub(rf"^{INNER_MODULE}(?=\.)", r"keras.\1", re.sub(_WAYS_TO_KERAS, "keras", name))


@cache
def canonical(name: str) -> str:
    """One of the many names of a thing: `tensorflow.keras.layers.Convolution2D` is `keras.layers.Conv2D`."""
    name = with_plain_keras(name)
    for spelling, usual in _SPELLINGS.items():
        name = re.sub(spelling, usual, name)
    entry = _entry(name) or ""
    return f"{entry[1:]}.{last_part(name)}" if entry.startswith("=") else name


def plain(name: str) -> str:
    """The same for all the ways to write one name: `leaky_relu`, `LeakyReLU` and `leaky-relu`."""
    return re.sub(r"[-_ ]", "", name.lower())


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


@cache
def usual_meaning(written: str) -> str:
    """The full name of `np.mean`, `layers.Dense` or `Dense` where the import is not shown. Empty if there is none."""
    root, dot, rest = written.partition(".")
    if root in USUAL_ALIASES:
        return USUAL_ALIASES[root] + dot + rest
    names = (f"{home}.{written}" for home in _USUAL_HOMES)
    return next((name for name in names if _entry(canonical(name)) is not None), "")


@cache
def positional_parameters(name: str) -> tuple[str, ...]:
    """Of a canonical name, or of a method such as ".fit". Empty if they are not known."""
    entry = _entry(name)
    if entry is None and name.startswith("keras."):  # such as keras.optimizers.legacy.Adam
        entry = _entry(canonical(usual_meaning(last_part(name))))
    if entry is None and ".compat.v1" in name:
        entry = _entry(canonical(name.replace(".compat.v1", "")))
    return tuple((entry or "").split())
