"""Which errors get a card, and what the shell is left with."""

import os
import time

import pytest
from cards import assert_snapshot, card_in
from kernels import FIT, MODEL, PRELUDE

SCRIPT = PRELUDE + MODEL + FIT + "\n"


def test_the_card_follows_the_traceback_and_the_cell_still_fails(kernel):
    kernel.ok(MODEL)
    reply = kernel.fails(FIT)
    kinds = [m["msg_type"] for m in reply.messages if m["msg_type"] in ("error", "display_data")]
    assert kinds == ["error", "display_data", "display_data"]
    assert "tfnbhelper · labels-not-one-hot" in reply.card["text/plain"].split("\n")[0]
    found = kernel.diagnosis()
    assert found["origin"] == {"cell": 4, "file": None, "line": 2, "code": MODEL.split("\n")[1]}
    assert found["failed_at"] == {"cell": 5, "file": None, "line": 1, "code": FIT}
    assert found["tensors"][0] == {"name": "ids", "shape": [40], "dtype": "int64"}
    assert kernel.value("type(__import__('sys').last_value).__name__") == "ValueError"


@pytest.mark.parametrize(("cell", "line"), [(f"\n\n{FIT}", 3), (f"%%time\n\n{FIT}", 3), (f"%pwd\n%time {FIT}", 2)])
def test_lines_are_those_that_the_user_sees(shared, cell, line):
    shared.ok(MODEL)
    assert shared.run(cell).of_type("error")  # before IPython 8, %time shows the error but lets the cell pass
    assert shared.diagnosis()["failed_at"]["line"] == line
    code = shared.fix()
    assert code.startswith("%%time\n") == cell.startswith("%%time")
    shared.ok(code, "assert len(history.history['loss']) == 2")


def test_a_script_is_changed_only_by_apply(kernel):
    script = kernel.folder / "train.py"
    script.write_text(SCRIPT)
    kernel.run("%run train.py")
    assert kernel.diagnosis()["origin"]["file"] == str(script)
    code = kernel.fix()
    assert script.read_text() == SCRIPT and code.startswith("%tfnb apply ") and code.endswith("%run train.py")
    kernel.ok(code, "assert len(history.history['loss']) == 2")
    assert (kernel.folder / "train.py.bak").read_text() == SCRIPT
    assert "already has this fix" in kernel.ok(code).stdout
    script.write_text("# edited since\n" + SCRIPT)
    assert "differs from the text that ran" in kernel.run(code).error
    after_a_restart = kernel.ok("%tfnb apply 0123456789\nprint('Run All goes on')").stdout
    assert "no file was changed" in after_a_restart and "Run All goes on" in after_a_restart


def test_a_script_is_known_under_another_spelling_of_its_path(kernel):
    """Spyder on Windows runs C:/Work/train.py as c:\\work\\train.py."""
    (kernel.folder / "train.py").write_text(SCRIPT)
    (alias := kernel.folder.parent / "alias").symlink_to(kernel.folder)
    kernel.ok(f"def runfile(name):\n    exec(compile(open(name).read(), f'{alias}/{{name}}', 'exec'), globals())")
    kernel.fails("runfile('train.py')")
    kernel.ok(kernel.fix(), "assert len(history.history['loss']) == 2")


def test_loaded_after_the_crash(bare):
    bare.ok(PRELUDE, MODEL)
    bare.fails(FIT)
    bare.load()
    assert "labels-not-one-hot" in bare.ok("%tfnb").card["text/plain"]
    bare.ok(bare.fix(), "assert model.loss.startswith('sparse')")


@pytest.mark.parametrize("first", ["%load_ext autoreload", "%load_ext tfnbhelper"])
def test_a_failed_reload_is_told_apart_from_the_cells_own_error(bare, first):
    bare.ok(first, "%reload_ext autoreload", "%autoreload 2")
    bare.load().ok(PRELUDE, MODEL, "%%writefile tools.py\nSCALE = 1", "import tools", "import time; time.sleep(0.05)")
    bare.ok("%%writefile tools.py\nSCALE = 1 / 0")
    bare.fails(FIT)
    found = bare.diagnosis()
    assert found["kind"] == "labels-not-one-hot"
    (reload,) = found["related"]
    assert reload["origin"]["code"] == "SCALE = 1 / 0"
    assert all(words in reload["summary"] for words in ("tools", "old code is still running", "ZeroDivisionError"))


def test_a_half_imported_package_names_the_first_error(kernel):
    package = kernel.folder / "lab"
    package.mkdir()
    (package / "part.py").write_text("A = 1\n")
    (package / "__init__.py").write_text("from lab import part\nimport absent_library\n")
    kernel.ok("%load_ext autoreload", "%autoreload 2")
    kernel.fails("import lab")
    kernel.ok("pass", "%%writefile lab/part.py\nfor A in range(2): pass", "pass")
    found = kernel.diagnosis()
    assert found["kind"] == "half-imported-package" and "absent_library" in found["summary"]
    assert_snapshot("half-imported-package", card_in(kernel))


def test_an_error_that_is_not_ours_has_no_diagnosis(shared):
    assert shared.diagnosis() is None
    shared.ok(MODEL)
    shared.fails(FIT)
    assert shared.fails("1 / 0").card is None
    assert shared.run("%tb").card is None
    assert shared.diagnosis() is None


def test_an_unknown_error_gets_shapes_and_no_cause(shared):
    shared.fails("def invert(m):\n    return tf.linalg.inv(m)\ninvert(x)")
    found = shared.diagnosis()
    assert (found["kind"], found["origin"], found["fixes"]) == ("unknown", None, [])
    assert found["failed_at"]["line"] == 2 and [40, 4] in [t["shape"] for t in found["tensors"]]


def test_shapes_come_from_the_graph_when_the_message_has_none(shared):
    shared.ok(
        "@tf.function(input_signature=[tf.TensorSpec([None, 4]), tf.TensorSpec([None])])\n"
        "def gap(a, b):\n    return tf.reshape(a, [-1]) - b\n"
        "try:\n    gap(x, x[:7, 0])\nexcept tf.errors.InvalidArgumentError as error:\n    caught = error\n"
        "caught._message = 'required broadcastable shapes [[{{node sub}}]]'  # all that a GPU says\n"
        "import tfnbhelper"
    )
    found = shared.value("tfnbhelper.diagnose(caught).to_json()")
    assert [t["shape"] for t in found["tensors"]] == [[160], [7]]
    assert 3 in [source["line"] for source in found["sources"]] and shared.value("tfnbhelper.last()") is None


def test_the_process_that_holds_the_gpu_is_named(kernel):
    program = kernel.folder / "nvidia-smi"
    program.write_text("#!/bin/sh\necho '4242, /usr/bin/python3, 15000 MiB'\n")
    program.chmod(0o755)
    kernel.ok("import os; os.environ['PATH'] = os.getcwd() + os.pathsep + os.environ['PATH']")
    kernel.fails("raise tf.errors.InternalError(None, None, 'cudaSetDevice() on GPU:0 failed. Status: out of memory')")
    assert "python3 (PID 4242, 15000 MiB)" in kernel.diagnosis()["summary"]


@pytest.mark.parametrize("line", ["fixx", "fix one", "fix 9", "json now", "apply", "why no-such-kind"])
def test_a_wrong_argument_gets_a_usage_line(shared, line):
    shared.fails("tf.reshape(x, [7, 7])")
    assert shared.run(f"%tfnb {line}").error.startswith("UsageError: %tfnb ")


def test_why_and_help(shared):
    assert "Before:" in shared.ok("%tfnb why labels-not-one-hot").stdout
    assert "%tfnb apply ID" in shared.ok("%tfnb help").stdout


def test_a_tensor_that_is_used_is_not_taken_for_the_meant_argument(shared):
    shared.fails("def step(a):\n    code, back = a[:, :3], a * 2\n    return a - code, back\nstep(tf.constant(x))")
    found = shared.diagnosis()
    assert found["kind"] == "shapes-do-not-broadcast" and "never used" not in found["summary"]


def test_a_file_that_hides_a_package(kernel):
    (kernel.folder / "keras.py").write_text("notes = 1\n")
    kernel.ok(
        "import sys\nfor name in [name for name in sys.modules if name.startswith('keras')]: del sys.modules[name]"
    )
    kernel.fails("sys.path.insert(0, '')\nfrom keras.layers import Dense")
    found = kernel.diagnosis()
    assert found["kind"] == "file-hides-package" and "keras.py" in found["summary"]
    assert_snapshot("file-hides-package", card_in(kernel))


def test_a_class_from_before_its_reload(kernel):
    code = "from tensorflow import keras\nclass Unit(keras.layers.Layer):\n    def __init__(self):\n"
    (kernel.folder / "units.py").write_text(code + "        super(Unit, self).__init__()\n")
    kernel.ok("import importlib, units\nfrom units import Unit", "importlib.reload(units)")
    kernel.fails("unit = Unit()")
    assert kernel.diagnosis()["kind"] == "stale-class"
    assert_snapshot("stale-class", card_in(kernel))
    kernel.ok(kernel.fix(), "assert type(unit) is units.Unit")


def test_a_syntax_error_in_a_reloaded_module(kernel):
    module = kernel.folder / "augment.py"
    module.write_text("gain = 2\n")
    kernel.ok("%load_ext autoreload\n%autoreload 2\nimport augment", "pass")
    module.write_text("gain = 2\ngain =/ 3\n")
    os.utime(module, (time.time() + 5, time.time() + 5))
    kernel.ok("augment.gain")
    found = kernel.diagnosis()
    assert found["kind"] == "reload-failed" and found["origin"]["line"] == 2
    assert_snapshot("reload-failed", card_in(kernel))
