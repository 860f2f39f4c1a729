"""Beside other tools, loaded twice, unloaded, and over many failures."""

import subprocess
import sys

import nbformat
import pytest
from kernels import FIT, MODEL, PRELUDE

STATE = (
    "(lambda s: repr([sorted(vars(s)), s.events.callbacks, sorted(s.magics_manager.magics['line']), "
    "sorted(s.magics_manager.magics['cell']), len(s.configurables), "
    "type(s.magics_manager.registry['AutoreloadMagics']._reloader.failed)]))(get_ipython())"
)
# The text of each cell, a SourceText, is all that may pile up.
CENSUS = """\
def census():
    gc.collect()
    classes = [type(obj) for obj in gc.get_objects()]
    ours = [c for c in classes if str(vars(c).get("__module__")).startswith(("tfnbhelper", "ipywidgets"))]
    return {c.__name__: ours.count(c) for c in set(ours) if c.__name__ != "SourceText"}
"""


def test_loading_twice_and_unloading_restore_the_shell(bare):
    bare.ok("%load_ext autoreload", PRELUDE, MODEL, "%config")
    bare.fails(FIT)
    before = bare.value(STATE)
    bare.load().ok("%load_ext tfnbhelper", "%reload_ext tfnbhelper", "%config TFNBHelper.trial = 'off'")
    assert len([c for c in bare.fails(FIT).of_type("display_data") if "text/html" in c["data"]]) == 1
    bare.ok("%unload_ext tfnbhelper")
    assert bare.fails(FIT).card is None and bare.value(STATE) == before


@pytest.mark.parametrize(
    "setup", ["%xmode Minimal", "%xmode Verbose", "import rich.traceback; rich.traceback.install()", "%pdb on"]
)
def test_other_traceback_handlers(kernel, setup):
    kernel.ok(setup)
    reply = kernel.fails("tf.reshape(x, [7, 7])", watched=True)
    assert any("tfnbhelper · reshape-size" in c["data"]["text/plain"] for c in reply.of_type("display_data"))


def test_debug_and_capture(kernel):
    kernel.ok(MODEL)
    kernel.run(f"%%capture kept\n{FIT}")
    assert kernel.diagnosis()["failed_at"]["line"] == 2
    kernel.fails("tf.reshape(x, [7, 7])")
    reply = kernel.run("%debug", watched=True)
    assert not reply.error and "quick_execute" in reply.stdout and reply.card is None


@pytest.mark.parametrize(
    "runner",
    [
        ["nbconvert", "--execute", "--allow-errors", "--to=notebook", "--output=out", "in.ipynb"],
        ["papermill", "-k", "python3", "in.ipynb", "out.ipynb"],
    ],
    ids=lambda r: r[0],
)
@pytest.mark.slow
def test_runs_without_a_front_end(tmp_path, runner):
    cells = ["%load_ext tfnbhelper\n" + PRELUDE + MODEL, FIT]
    nbformat.write(
        nbformat.v4.new_notebook(
            cells=[*map(nbformat.v4.new_code_cell, cells)], metadata={"language_info": {"name": "python"}}
        ),
        tmp_path / "in.ipynb",
    )
    subprocess.run([sys.executable, "-m", *runner], cwd=tmp_path, capture_output=True)
    outputs = nbformat.read(tmp_path / "out.ipynb", 4).cells[-1].outputs
    outputs = [output for output in outputs if output.output_type != "stream"]
    assert outputs[0].output_type == "error" and "labels-not-one-hot" in outputs[1].data["text/plain"]


@pytest.mark.slow
def test_500_failures_keep_nothing_alive(kernel):
    kernel.ok("%xmode Minimal", "%config TFNBHelper.trial = 'ask'", "import gc, weakref\nalive = []", CENSUS)
    kernel.ok(
        "def work():\n    net, rows = layers.Dense(1), np.ones(9)\n"
        "    alive.extend(map(weakref.ref, (net, rows)))\n    tf.reshape(rows, [2])"
    )
    counts = []
    for failures in (20, 480):
        for _ in range(failures):
            kernel.fails("work()")
        counts.append(kernel.value("census()"))
    assert counts[0] == counts[1] and counts[0]["Diagnosis"] and counts[0]["Accordion"]
    kernel.fails("1 / 0")
    assert kernel.value("(gc.collect(), sum(ref() is not None for ref in alive))[1]") == 0


def test_a_deleted_model_is_freed_with_the_last_traceback(kernel):
    kernel.ok("import gc, weakref", MODEL, "alive = weakref.ref(model)")
    kernel.fails("model(x[:, :3])")
    kernel.ok("%shapes model", "%shapes", "del model")
    kernel.fails("1 / 0")
    assert kernel.value("(gc.collect(), alive() is None)[1]")


def test_a_diagnosis_that_overruns_shows_what_it_has(shared):
    shared.ok("%config TFNBHelper.diagnosis_seconds = 0")
    shared.fails("tf.reshape(x, [7, 7])")
    found = shared.diagnosis()
    assert found["kind"] == "unknown" and found["tensors"][0]["shape"] == [40, 4]
