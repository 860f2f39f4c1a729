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

import re

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.model.moves import Action, Move
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Finding

# A guessed name may be a stranger's package, so only these are named. Each was looked up on PyPI.
_ON_PYPI = (
    r"tensorflow(-(addons|datasets|hub|io|model-optimization|probability|text))?|tf-keras|keras-(cv|hub|nlp|tuner)"
    r"|tensorboard|h5py|matplotlib|pandas|pillow|pydot|scipy|pyyaml"
)
_PACKAGE_OF = {"keras": "tensorflow", "pil": "pillow", "yaml": "pyyaml"}
_NEEDED = (
    r"You must install (\w+)|requires (scipy|h5py|SciPy)|Could not import (PIL)|(TensorBoard) is not installed"
    r"|`pip install ([\w-]+)`"
)
_NOT_IN_THE_TABLE = say(
    "If it is a file of yours, check the working folder. If it is a package, take its name from its own instructions, "
    "and install it with %pip."
)


def find(case: Case) -> Finding | None:
    if case.evidence.reload_of:
        return None
    if missing := case.match_message(r"^No module named '(?!keras_(?:preprocessing|applications)')(\w+)'$"):
        is_ours = re.fullmatch(r"(tensorflow|keras)(_\w*)?|tf_keras", missing[1])
        if is_ours or any(frame.in_framework for frame in case.evidence.frames[-1:]):
            return _finding(case, missing[1], _NOT_IN_THE_TABLE)
    elif case.in_framework and (needed := case.match_message(_NEEDED)):
        return _finding(case, "".join(needed.groups("")), None)
    return None


def _finding(case: Case, name: str, advice: str | None) -> Finding:
    summary = say("{name} is not installed in this kernel's environment.", name=name)
    if name in ("pydot", "graphviz"):
        summary = say(
            "Drawing a model needs the package pydot and the Graphviz program, and {name} is not installed; the code "
            "itself is right.",
            name=name,
        )
    if name == "graphviz":
        advice = say("Install Graphviz with the system's package manager, and restart the kernel.")
    package = _PACKAGE_OF.get(name.lower(), name.lower().replace("_", "-"))
    if not re.fullmatch(_ON_PYPI, package):
        return Finding(summary, case.site, advice=advice)
    install = FixPlan(
        say("Install {package}", package=package),
        consequence=say("Installs {package} from PyPI.", package=package),
        prelude="%pip install " + package,
        choice=True,
        moves=(Move(Action.ADD_STEP, ()),),
    )
    return Finding(summary, case.site, fixes=[install])
