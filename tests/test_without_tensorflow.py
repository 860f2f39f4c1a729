"""Where TensorFlow is absent or fails to import. `.ci/matrix no-tensorflow` runs this where it really is absent."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

PASTED = Path(__file__).parents[1] / "benchmarks" / "pasted" / "several-in-one-post.txt"
ABSENT = "ModuleNotFoundError(\"No module named 'tensorflow'\")"
BROKEN = "ImportError('DLL load failed while importing _pywrap_tensorflow')"
SESSION = [
    "%load_ext tfnbhelper",
    "%load_ext autoreload\n%autoreload 2",
    "import numpy; a = numpy.ones(2)",
    "%shapes",
    "import tensorflow",
    "%%writefile tools.py\nSCALE = 1",
    "import tools",
    "import time; time.sleep(0.05)",
    "%%writefile tools.py\nSCALE = 1 / 0",
    "tools.SCALE",
]


@pytest.fixture(params=[(ABSENT, "package-missing"), (BROKEN, "installation-broken")], ids=["absent", "broken"])
def python(request, tmp_path):
    """Runs Python with that TensorFlow. Its `kind` is the diagnosis that importing it should get."""
    error, kind = request.param
    if error == BROKEN or find_spec("tensorflow"):
        (package := tmp_path / "site-packages" / "tensorflow").mkdir(parents=True)
        (package / "__init__.py").write_text(f"raise {error}")
    path = os.pathsep.join(filter(None, [str(tmp_path / "site-packages"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "IPYTHONDIR": str(tmp_path), "PYTHONIOENCODING": "utf-8"}

    def run(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True)
        return done.stdout.decode()

    run.kind = kind
    return run


@pytest.mark.slow
def test_loading_shapes_the_import_and_a_failed_reload(python):
    printed = python(
        "-c",
        "from IPython.core.interactiveshell import InteractiveShell\n"
        f"for cell in {SESSION!r}:\n    InteractiveShell.instance().run_cell(cell, store_history=True)",
    )
    assert "ndarray  (2,)" in printed
    assert f"tfnbhelper · {python.kind}" in printed and "tfnbhelper · reload-failed" in printed


def test_explain(python):
    assert len(json.loads(python("-m", "tfnbhelper", "explain", "--json", str(PASTED)))) == 5
