"""The libraries' own names and signatures. benchmarks/list_names.py writes the table, so no library is loaded."""

from __future__ import annotations

import json
import re
from functools import cache
from pathlib import Path

_SPELLINGS = (
    (r"^tensorflow\.compat\.v2\b", "tensorflow"),
    (r"^(tensorflow\.(compat\.v1\.|python\.)?keras|tf_keras|keras\.src)\b", "keras"),
    (r"^keras\.saving\.(?=(load|save)_model$)", "keras.models."),
    (r"^keras\.layers\.[a-z_.]+\.(?=[A-Z]\w+$)", "keras.layers."),
    (r"(?<=^keras\.layers\.)(\w*)Convolution(?=\dD)", r"\1Conv"),
    (r"(?<=^keras\.layers\.)(\w*)MaxPool(?=\dD)", r"\1MaxPooling"),
    (r"(?<=^keras\.layers\.)(\w*)AvgPool(?=\dD)", r"\1AveragePooling"),
)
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
def canonical(name: str) -> str:
    """One of the many names of a thing: `tensorflow.keras.layers.Convolution2D` is `keras.layers.Conv2D`."""
    for spelling, usual in _SPELLINGS:
        name = re.sub(spelling, usual, name)
    entry = _entry(name) or ""
    return f"{entry[1:]}.{name.rpartition('.')[2]}" if entry.startswith("=") else name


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
        entry = _entry(canonical(usual_meaning(name.rpartition(".")[2])))
    if entry is None and ".compat.v1" in name:
        entry = _entry(canonical(name.replace(".compat.v1", "")))
    return tuple((entry or "").split())
