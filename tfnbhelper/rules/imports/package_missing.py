"""TensorFlow, or a package that it needs for this call, is not installed where this kernel runs.

A kernel has its own Python environment, which may not be the one in which you ran `pip install`. `%pip`
installs into the kernel's own. Drawing a model also needs the Graphviz program, which pip cannot install.

Advice: Install it with %pip, which uses this kernel's own environment, and restart the kernel.

Before:
    import tensorflow as tf

After:
    %pip install tensorflow
    import tensorflow as tf
"""

from __future__ import annotations

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.finding import Finding
from tfnbhelper.provenance.case import Case

# A guessed name may be a stranger's package, so only these are named. Each was looked up on PyPI.
_ON_PYPI = {
    "tensorflow": "tensorflow",
    "keras": "tensorflow",
    "tf_keras": "tf-keras",
    "keras_cv": "keras-cv",
    "keras_hub": "keras-hub",
    "keras_nlp": "keras-nlp",
    "keras_tuner": "keras-tuner",
    "tensorflow_addons": "tensorflow-addons",
    "tensorflow_datasets": "tensorflow-datasets",
    "tensorflow_hub": "tensorflow-hub",
    "tensorflow_io": "tensorflow-io",
    "tensorflow_model_optimization": "tensorflow-model-optimization",
    "tensorflow_probability": "tensorflow-probability",
    "tensorflow_text": "tensorflow-text",
    "tensorboard": "tensorboard",
    "h5py": "h5py",
    "matplotlib": "matplotlib",
    "pandas": "pandas",
    "pil": "pillow",
    "pillow": "pillow",
    "pydot": "pydot",
    "scipy": "scipy",
    "yaml": "pyyaml",
}
_NEEDED = (
    r"You must install (\w+)|requires (scipy|h5py|SciPy)|Could not import (PIL)|(TensorBoard) is not installed"
    r"|`pip install ([\w-]+)`"
)
_NOT_IN_THE_TABLE = (
    "If it is a file of yours, check the working folder. If it is a package, take its name from its own instructions, "
    "and install it with %pip."
)


def find(case: Case) -> Finding | None:
    missing = case.match_message(r"^No module named '(\w+)'$")
    needed = case.match_message(_NEEDED) if case.evidence.in_framework else None
    said = missing or needed
    if case.evidence.reload_of or not said:
        return None
    name = next(filter(None, said.groups()))
    family = name.partition("_")[0] in ("tensorflow", "keras") or name == "tf_keras"
    wanted_by_framework = any(frame.in_framework for frame in case.evidence.frames[-1:])
    if name in ("keras_preprocessing", "keras_applications") or (missing and not family and not wanted_by_framework):
        return None
    summary = say("{name} is not installed in this kernel's environment.", name=name)
    if name in ("pydot", "graphviz"):
        summary = say(
            "Drawing a model needs the package pydot and the Graphviz program, and {name} is not installed; the code "
            "itself is right.",
            name=name,
        )
    if name == "graphviz":
        advice = "Install Graphviz with the system's package manager, and restart the kernel."
        return Finding(summary, case.site, advice=advice)
    package = _ON_PYPI.get(name.lower().replace("-", "_"))
    if not package:
        return Finding(summary, case.site, advice=_NOT_IN_THE_TABLE if missing else None)
    install = FixPlan(
        say("Install {package}", package=package),
        consequence=say("Installs {package} from PyPI.", package=package),
        prelude=f"%pip install {package}",
        choice=True,
    )
    return Finding(summary, case.site, fixes=[install])
