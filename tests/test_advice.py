"""Errors whose text resembles that of another fault, and what their cards may say.

In advice.txt, `=== ` opens code that raises an error, perhaps only on `(Keras 2)` or `(Keras 3)`, and `--- ` the text
of one. After it, `? ` gives a pattern that the card must have, and `! ` one that it must not. `(row)` asks the tables
alone, where a rule would answer first.
"""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from setups import KERAS_2, KERAS_2_10, OLDER_KERAS

from tfnbhelper.cli.saved_errors import _case, explain_text
from tfnbhelper.cli.tracebacks import errors_in
from tfnbhelper.rules.table import looked_up

EXAMPLES = re.findall(
    r"^(===|---) (.*?)\n(.*?)^([?!] .*?)(?=^(?:===|---) |\Z)",
    Path(__file__).with_name("advice.txt").read_text("utf-8"),
    re.M | re.S,
)
HELPERS = """\
import contextlib, os, resource
def compiled(*sizes):
    model = keras.Sequential([keras.Input((4,)), *(layers.Dense(size, name=f"of_{size}") for size in sizes or [1])])
    model.compile("sgd", "mse")
    return model
@contextlib.contextmanager
def no_more_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    os.close(first_free := os.dup(1))
    resource.setrlimit(resource.RLIMIT_NOFILE, (first_free, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)"""
IN_EVERY_RUN = re.compile("disk|open files|no zip|reduction|endless|eager tensor|memory growth|package")


def examples(wanted):
    found = [
        pytest.param(*example, id=example[0], marks=[pytest.mark.slow] if is_slow(sign, example[0]) else [])
        for sign, *example in EXAMPLES
        if sign == wanted
    ]
    return pytest.mark.parametrize(("title", "body", "claims"), found)


def is_slow(sign, title):
    return sign == "===" and not IN_EVERY_RUN.search(title)


def words_of(found):
    """What a diagnosis claims, without the error's own text."""
    if not found:
        return ""
    origin = found["origin"]["code"] if found["origin"] else ""
    said = [] if found["kind"] == "unknown" else [found["summary"], found["advice"]]
    return "\n".join([*said, f"origin: {origin}", *(fix["code"] for fix in found["fixes"])])


def assert_claims_hold(claims, words):
    for claim in claims.splitlines():
        assert bool(re.search(claim[2:], words)) == claim.startswith("?"), f"{claim}\n{words}"


@examples("===")
def test_raised(shared, title, body, claims):
    if title.endswith("(Keras 3)" if KERAS_2 else "(Keras 2)"):
        pytest.skip("the other Keras raises it")
    shared.ok(HELPERS)
    shared.fails(body)
    assert_claims_hold(claims, words_of(shared.diagnosis()))


@examples("---")
def test_shown(title, body, claims):
    (error,) = errors_in(body)
    if title.endswith("(row)"):
        answer = looked_up(_case(error, []))
        known = [answer[1]] if answer else []
    else:
        known = [found for found in explain_text(body)[0] if found.kind != "unknown"]
    assert_claims_hold(claims, "\n".join(f"{found.summary}\n{found.advice}" for found in known))


@pytest.mark.parametrize(
    ("save", "path", "sizes"), [("save", "wide.h5", (6, 2, 1)), ("save_weights", "wide.weights.h5", (6, 2))]
)
def test_loading_only_what_fits_works(shared, save, path, sizes):
    if KERAS_2_10 and save == "save_weights":
        pytest.skip("this Keras has only the older format")
    shared.ok(HELPERS, f"wide = compiled(6, 3)\nwide.{save}({path!r})", f"model = compiled{sizes}")
    shared.fails(f"model.load_weights({path!r})")
    number = next(fix["number"] for fix in shared.diagnosis()["fixes"] if "skip_mismatch" in fix["code"])
    shared.ok(shared.fix(number), "np.testing.assert_array_equal(model.weights[0], wide.weights[0])")


ON_JAX = """\
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell("%load_ext tfnbhelper\\n%config TFNBHelper.trial = 'off'\\n%config TFNBHelper.diagnosis_seconds = 20")
shell.run_cell("import keras, numpy as np\\nrows = keras.Input((4,))")
for cell in sys.argv[1:]:
    shell.run_cell(cell, store_history=True)
    print("\\nJSON ", end="")
    shell.run_cell("%tfnb json")
"""


@pytest.mark.slow
@pytest.mark.skipif(OLDER_KERAS or not find_spec("jax"), reason="it needs JAX and the current Keras")
def test_keras_on_jax_is_not_told_to_call_tensorflow(tmp_path):
    symbolic = ["np.sum(rows)", "rows if rows else 0", "rows.numpy()", "rows.astype('int32')", "rows[0] = 1"]
    of_any_backend = "keras.Model(rows, keras.layers.Dense(1)(rows)).predict(np.ones(4))"
    in_tensorflow = "import tensorflow as tf\ntf.data.Dataset.range(3).map(lambda number: number.numpy())"
    output = subprocess.run(
        [sys.executable, "-c", ON_JAX, *symbolic, of_any_backend, in_tensorflow],
        env=os.environ | {"KERAS_BACKEND": "jax", "IPYTHONDIR": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    *others, unbatched, mapped = [json.loads(line) for line in re.findall(r"^JSON (.*)", output, re.M)]
    assert len(others) == len(symbolic)
    assert not [words for words in map(words_of, others) if re.search(r"\btf\.|TensorFlow", words)]
    assert unbatched["kind"] == "missing-batch-axis" and unbatched["fixes"]
    assert mapped["kind"] == "numpy-of-symbolic-tensor" and mapped["fixes"]
