"""TensorFlow is installed, but cannot be loaded with what is around it.

Its compiled parts need matching system libraries, a CPU with AVX, and the versions of NumPy and protobuf that
they were built for. Change the environment, not the code, and restart the kernel afterwards. A new
environment with only `pip install tensorflow` is the surest cure.

Advice: Install TensorFlow again with versions that go together, best in a new environment, and restart the kernel.

Before:
    import tensorflow as tf

After:
    %pip install --upgrade tensorflow
    # restart the kernel
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.rules.finding import Basis, Finding

_CAUSES = {
    (r"DLL load failed"): say(
        "Windows cannot load TensorFlow's compiled library; most often the Microsoft Visual C++ Redistributable "
        "is missing, or the CPU has no AVX."
    ),
    (
        r"compiled using NumPy 1\.x|_ARRAY_API not found|numpy\.(core|_core)\.\w+ failed to import"
        r"|numpy\.dtype size changed|module 'numpy' has no attribute|was removed in the NumPy 2"
    ): say(
        "This TensorFlow was built for another version of NumPy; install versions that go together, and restart "
        "the kernel."
    ),
    (r"Descriptors cannot (not )?be created directly|from 'google\.protobuf|Protobuf Gencode/Runtime versions"): say(
        "This TensorFlow was built for another version of protobuf; install versions that go together, and "
        "restart the kernel."
    ),
    (r"version of Keras is Keras 3, but this is not yet supported"): say(
        "This library needs Keras 2; install tf-keras, and restart the kernel."
    ),
    (r"Keras requires TensorFlow \d"): say(
        "The installed Keras is too new for this TensorFlow; install versions that go together."
    ),
    (r"lib(cud|cublas)\w*\.so[\d.]*: cannot open shared object"): say(
        "This TensorFlow needs CUDA libraries of a version that is not installed."
    ),
}


def find(case: Case) -> Finding | None:
    is_importing = any(frame.in_framework and frame.function == "<module>" for frame in case.evidence.frames)
    for pattern, summary in _CAUSES.items():
        if case.match_message(pattern) and (is_importing or case.match_message("tensorflow|Keras")):
            return Finding(summary, case.site, basis=Basis.STATE)
    return None
