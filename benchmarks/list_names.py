#!/usr/bin/env python
"""Write migration/names.json and library/signatures.json from the installed libraries, so that we need load none."""

from __future__ import annotations

import inspect
import json
import pkgutil
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

PATH = Path(__file__).parents[1] / "tfnbhelper" / "migration" / "names.json"
UNLISTED = {
    "v2",
    "raw_ops",
    "numpy",
    "python",
    "src",
    "dtensor",
    "tpu",
    "lite",
    "xla",
    "mlir",
    "compiler",
    "core",
    "tools",
}
SIGNATURES = PATH.parents[1] / "library" / "signatures.json"
# An object with several names goes by the first of these modules that has it.
SIGNED_MODULES = [
    *(f"keras.{name}" for name in ("layers", "models", "losses", "metrics", "optimizers", "optimizers.schedules")),
    *(
        f"keras.{name}"
        for name in ("callbacks", "utils", "applications", "initializers", "regularizers", "activations")
    ),
    *(f"keras.{name}" for name in ("ops", "random", "backend", "preprocessing.image", "preprocessing.text")),
    *("keras.preprocessing.sequence", "keras.preprocessing", "keras", "tensorflow"),
    *(f"tensorflow.{name}" for name in ("nn", "math", "linalg", "image", "random", "strings", "io", "io.gfile")),
    *(f"tensorflow.{name}" for name in ("data", "data.Dataset", "train", "summary", "saved_model")),
    *("numpy", "numpy.random", "numpy.linalg", "sklearn.metrics", "sklearn.model_selection", "sklearn.utils", "shutil"),
]
# Of methods with one name, the first counts.
SIGNED_CLASSES = [
    *("keras.Sequential", "tensorflow.data.Dataset", "tensorflow.GradientTape", "keras.optimizers.Optimizer"),
    *("tensorflow.Variable", "tensorflow.TensorArray", "keras.metrics.Accuracy", "numpy.ndarray"),
    *("keras.preprocessing.image.ImageDataGenerator", "keras.preprocessing.text.Tokenizer", "numpy.random.Generator"),
    "sklearn.preprocessing.StandardScaler",
]
# What has no signature to read, or another in Keras 2, or names that say less than the usual ones.
BY_HAND = {
    ".compile": "optimizer loss",
    ".add_weight": "",
    ".reshape": "shape",
    ".resize": "size",
    ".open": "mode",
    ".adapt": "data batch_size",
    ".minimize": "loss var_list",
    ".fit_generator": "generator steps_per_epoch epochs",
    ".evaluate_generator": "generator steps",
    ".predict_generator": "generator steps",
    "builtins.open": "file mode",
    "cv2.resize": "src dsize",
    "joblib.dump": "value filename",
    "joblib.load": "filename mmap_mode",
    "numpy.lib.format.open_memmap": "filename mode",
    "tensorflow.data.experimental.save": "dataset path",
    "tensorflow.saved_model.experimental.save": "obj export_dir",
    **dict.fromkeys(("os.rename", "os.renames", "os.replace"), "src dst"),
    "cv2.imread": "filename flags",
    "cv2.cvtColor": "src code",
    "keras.models.Model": "inputs outputs",
    "keras.models.Sequential": "layers",
    "tensorflow.Variable": "initial_value trainable",
    "pandas.concat": "objs axis",
    "pandas.get_dummies": "data",
    "pandas.read_csv": "filepath_or_buffer",
    "skimage.transform.resize": "image size",
    **{
        f"keras.backend.{sort}_crossentropy": "y_true y_pred from_logits"
        for sort in ("binary", "categorical", "sparse_categorical")
    },
}
MOST_POSITIONS = 8


def members(module: Any) -> dict[str, Any]:
    found = {}
    with suppress(ImportError):  # tf.compat.v1.layers is there in name only
        for name in (name for name in dir(module) if not name.startswith("_")):
            with suppress(AttributeError, ImportError):
                found[name] = getattr(module, name)
    return found


def walk(path: str, module: Any, depth: int, found: dict[str, dict[str, Any]]) -> None:
    found[path] = members(module)
    for name, member in found[path].items() if depth else ():
        if issubclass(type(member), ModuleType) and name not in (*UNLISTED, "compat", "keras"):
            walk(f"{path}.{name}", member, depth - 1, found)


def keywords(function: Any) -> set[str] | None:
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters.values()
        return None if any(p.kind == p.VAR_KEYWORD for p in parameters) else {p.name for p in parameters}
    return None


def positional(function: Any) -> str:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ""
    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.name != "self"]
    return " ".join(names[:MOST_POSITIONS]).removesuffix(" name")


def callables(path: str) -> dict[str, Any]:
    root, *words = path.replace("keras", "tensorflow.keras").split(".")
    owner = pkgutil.resolve_name(path if root == "sklearn" else root)
    for word in [] if root == "sklearn" else words:
        owner = getattr(owner, word)
    return {name: member for name, member in members(owner).items() if callable(member)}


def signatures() -> dict[str, dict[str, str]]:
    """For each module, the names that share a signature. Methods stand under the empty module."""
    entries: dict[str, str] = {}
    homes: dict[tuple[str, Any], str] = {}
    for path in SIGNED_MODULES:
        for name, member in callables(path).items():
            home = path if path == "keras.metrics" else homes.setdefault((name, member), path)
            entries[f"{path}.{name}"] = positional(member) if home == path else f"={home}"
    for path in SIGNED_CLASSES:
        for name, member in callables(path).items():
            entries.setdefault(f".{name}", positional(member))
    table: dict[str, dict[str, str]] = {}
    for full, entry in sorted((entries | BY_HAND).items()):
        path, _, name = full.rpartition(".")
        if entry or path.startswith(("keras", "sklearn")):
            names = table.setdefault(path, {})
            names[entry] = f"{names.get(entry, '')} {name}".strip()
    return table


def main() -> None:
    import keras
    import tensorflow as tf

    modules: dict[str, dict[str, Any]] = {}
    roots = {"tensorflow": tf, "tensorflow.compat.v1": tf.compat.v1, "keras": keras, "tensorflow.keras": tf.keras}
    for path, root in roots.items():
        walk(path, root, 2, modules)
    named = {f"{path}.{name}": member for path, own in modules.items() for name, member in own.items()}
    today = {n: m for n, m in named.items() if not n.startswith(("tensorflow.compat", "keras", "tensorflow.keras"))}
    shortest = {id(today[name]): name for name in sorted(today, key=lambda name: (-len(name), name))}
    same, old_keywords = {}, {}
    for name, member in named.items():
        old = name.replace(".compat.v1", "")
        if old == name or issubclass(type(member), ModuleType) or not callable(member):
            continue
        if old not in named and id(member) in shortest:
            same[old] = shortest[id(member)]
        elif old in today and (then := keywords(member)) and (now := keywords(today[old])) and then - now:
            old_keywords[old] = " ".join(sorted(then - now))
    listed = {path: " ".join(sorted(own)) for path, own in modules.items()}
    table = {"modules": listed, "same": same, "old_keywords": old_keywords}
    PATH.write_text(json.dumps(table, indent=0, sort_keys=True) + "\n")
    SIGNATURES.write_text(json.dumps(signatures(), indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
