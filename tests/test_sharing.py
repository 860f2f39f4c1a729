"""`%tfnb report` and `%%tfnb try`."""

import re
import subprocess
import sys

import pytest
from kernels import FIT, MODEL, PRELUDE


@pytest.fixture
def sharing(_warm):
    _warm.ok("%xmode Plain\n%reset -f", PRELUDE)
    return _warm


@pytest.mark.slow
def test_a_report_fails_alone_and_holds_nothing_private(sharing, tmp_path):
    rows = "\n".join(f"Patient Zero{n},{41.987654 + n},{n % 3}" for n in range(30))
    (sharing.folder / "visits.csv").write_text("who,weight,kind\n" + rows)
    sharing.ok(
        "import pandas as pd\ntable = pd.read_csv('visits.csv')",
        "password = 'hunter2'\nunrelated = np.ones(3)",
        "weights, kinds = table[['weight']].to_numpy(), table['kind'].to_numpy()",
        MODEL.replace("(4,)", "(1,)"),
    )
    sharing.fails("model.fit(weights, kinds, verbose=0)")
    report = sharing.ok("%tfnb report").stdout
    assert "TensorFlow 2." in report and "labels-not-one-hot" in report and "and fails in the same way" in report
    assert not re.search("Patient|41.98|hunter2|unrelated|visits.csv", report), report
    (program,) = re.findall(r"```python\n(.*?)```", report, re.S)
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert sharing.diagnosis()["error"]["type"] in done.stderr and "categorical_crossentropy" in program


def test_a_report_still_fails_with_its_names_replaced_and_its_module_cut_down(sharing):
    rows = "\n".join(f"{('Zhang San', '李四')[n % 2]},{100234 + 7 * n},{n % 3}" for n in range(30))
    (sharing.folder / "people.csv").write_text("who,number,glioma\n" + rows, "utf-8")
    (sharing.folder / "clinic.py").write_text('PASSWORD = "hunter2"\nTARGET = "glioma"\nWIDTH = 5\n')
    sharing.ok(
        "import clinic, pandas as pd\ntable = pd.get_dummies(pd.read_csv('people.csv'), dtype=int)",
        MODEL.replace("(4,)", "(clinic.WIDTH,)").replace("categorical", "sparse_categorical"),
    )
    sharing.fails("model.fit(table.drop(columns=[clinic.TARGET, 'who_李四']), table.glioma, verbose=0)")
    report = sharing.ok("%tfnb report").stdout
    assert "and fails in the same way" in report and "WIDTH = 5" in report, report
    assert not re.search("PASSWORD|hunter2|Zhang|李四|glioma|100234|100437", report), report


@pytest.mark.slow
def test_a_report_says_when_its_program_does_not_fail(sharing):
    sharing.ok(MODEL.replace("categorical", "sparse_categorical"), "globals()['ids'] = np.eye(3)[ids]")
    sharing.fails(FIT)
    assert "does not fail in the same way by itself" in sharing.ok("%tfnb report").stdout


def test_without_trials_nothing_is_run(shared):
    shared.ok(MODEL)
    shared.fails(FIT)
    assert "was not run" in shared.ok("%tfnb report").stdout
    assert "switched off" in shared.run("%%tfnb try\n1").stderr


def test_a_rehearsal_says_what_it_would_cost_and_changes_nothing(sharing):
    sharing.ok(MODEL.replace("categorical", "sparse_categorical"), FIT, "model.save('best.keras')")
    saved, steps = (sharing.folder / "best.keras").read_bytes(), "int(model.optimizer.iterations)"
    saving = "keras.callbacks.ModelCheckpoint('best.keras')"
    said = sharing.ok(
        f"%%tfnb try\nx = x / 2\nmodel.fit(x, ids, epochs=5000, validation_split=0.2, callbacks=[{saving}])"
    ).stdout
    assert "The cell ran" in said and "replace x; train model; overwrite best.keras" in said, said
    assert sharing.value(f"[{steps}, float(x.max()) > 0.5]") == [6, True]
    assert (sharing.folder / "best.keras").read_bytes() == saved


def test_a_rehearsal_shows_the_card_of_its_failure(sharing):
    reply = sharing.ok(MODEL, f"%%tfnb try\nfresh = 1\n{FIT}")
    assert "The cell fails in the worker, at line 3" in reply.stdout
    assert "labels-not-one-hot" in reply.card["text/plain"] and "Use the sparse" in reply.card["text/plain"]
    assert not sharing.value("'fresh' in globals()")


@pytest.mark.parametrize(
    ("cell", "said"), [("!ls", "cannot be judged: it runs a shell command"), ("x = (", "line 2 with SyntaxError")]
)
def test_a_rehearsal_says_when_it_cannot_run(sharing, cell, said):
    assert said in sharing.ok(f"%%tfnb try\n{cell}").stdout
