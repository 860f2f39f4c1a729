"""`tfnbhelper fix` leaves the user's files as one run would."""

import os
import subprocess
import sys

import pytest
from test_cli import command, notebook

STRIP = "rows = open('data.csv').readlines()\nopen('data.csv', 'w').writelines(rows[1:])\n"
FAULT = "import tensorflow as tf\nnoise = tf.random_normal([2])"
FILES = {"data.csv": "header\n1\n2\n", "raw/a.txt": "a", "raw/deep/b.txt": "b"}


def tree(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / name).write_text(text)
    return tmp_path / "work"


def fix(folder, *cells, options=()):
    notebook(folder / "in.ipynb", *cells)
    return command("fix", "in.ipynb", "-o", "out.ipynb", *options, cwd=folder)


@pytest.fixture
def after(folder):
    """Runs code under the journal in a process of its own, and gives what can put the files back."""
    from tfnbhelper.cli.rewind import Rewind

    made = []

    def run(code):
        made.append(rewind := Rewind(folder / "in.ipynb", [code]))
        start = "import os, pathlib, shutil, sqlite3, tempfile\nfrom tfnbhelper.cli import journal\n"
        start += f"journal.MOST_COPIED = 100_000\nnotes = journal.Journal({rewind.journal!r})\n"
        subprocess.run([sys.executable, "-c", start + code], cwd=folder, check=True)
        return rewind

    yield run
    for rewind in made:
        rewind.close()


CHANGES = {
    "strip": STRIP,
    "append": "print(1, file=open('data.csv', 'a')); print(1, file=open('new.log', 'a'))",
    "move": "os.rename('raw', 'done'); open('done/a.txt', 'w').write('x'); os.replace('data.csv', 'done/deep/b.txt')",
    "delete": "shutil.rmtree('raw'); os.makedirs('raw/new/er'); os.remove('data.csv'); os.mkdir('data.csv')",
    "link": "os.symlink('data.csv', 'link'); open('link', 'w').write('x'); pathlib.Path('raw/a.txt').touch()",
    "outside": "os.chdir('..'); open('beside.txt', 'w').write('x'); tempfile.NamedTemporaryFile(dir='work').close()",
    "database": "sqlite3.connect('new.db').execute('create table t (a)')",
    "hdf5": "import h5py\nwith h5py.File('new.h5', 'a') as file: file['a'] = 1",
    "tensorflow": pytest.param(
        "import tensorflow as tf\ntf.io.gfile.rename('data.csv', 'raw/data.csv'); tf.io.gfile.rmtree('raw/deep')\n"
        "tf.io.TFRecordWriter('a.tfrecord').close(); tf.summary.create_file_writer('logs/train').close()\n"
        "kept = tf.train.Checkpoint(a=tf.Variable(1.0)); kept.save('raw/ckpt'); tf.saved_model.save(kept, 'saved')\n"
        "net = tf.keras.Sequential([tf.keras.Input((1,)), tf.keras.layers.Dense(1)]); net.save('a.h5')\n"
        "net.save_weights('a.weights.h5'); net.save('a.keras')",
        marks=pytest.mark.slow,
    ),
}


@pytest.mark.parametrize("code", CHANGES.values(), ids=CHANGES)
def test_a_run_is_undone(folder, after, code):
    before, rewind = tree(folder.parent), after(code)
    assert tree(folder.parent) != before and rewind.obstacle() == ""
    rewind.put_back()
    assert tree(folder.parent) == before


@pytest.mark.parametrize(
    ("code", "changed"),
    [
        ("os.system('echo 3 >> data.csv')", "data.csv"),
        ("os.system('echo 3 >> data.csv')\n" + STRIP, "data.csv"),
        ("os.system('echo 3 > ../beside.txt')", "beside.txt"),
        ("os.system('rm raw/a.txt')", "a.txt"),
        ("open('raw/huge', 'a').write('x')", "huge"),
        ("os.rename('raw', 'done')", "a.txt"),
    ],
)
def test_what_cannot_be_undone_is_noticed_and_a_large_folder_is_not_copied(folder, after, code, changed):
    (folder / "raw" / "huge").write_bytes(bytes(200_000))
    rewind = after(code)
    assert f"{changed} has changed" in rewind.obstacle() and len(os.listdir(rewind.journal)) <= 2


def test_a_corrected_cell_changes_no_file_twice(folder, after):
    refused = "try:\n    exec({!r})\nexcept PermissionError:\n    pass\n".format
    after(STRIP + "notes.refuse_repeats(True)\n" + refused(STRIP) + refused("os.system('rm data.csv')"))
    assert (folder / "data.csv").read_text() == "1\n2\n"


def test_a_header_is_stripped_once(folder):
    done = fix(folder, STRIP + "import os; os.mkdir('runs')", FAULT)
    assert done.returncode == 0 and "Run 2" in done.stderr and "top to bottom" in done.stdout, done.stderr
    assert (folder / "data.csv").read_text() == "1\n2\n"


@pytest.mark.slow
def test_a_run_that_cannot_be_undone_is_the_only_one(folder):
    done = fix(folder, "!tail -n +2 data.csv > rest && mv rest data.csv", FAULT, "open('end.txt', 'w').close()")
    assert done.returncode == 0 and "Run 2" not in done.stderr and "data.csv has changed" in done.stdout
    assert (folder / "data.csv").read_text() == "1\n2\n" and (folder / "end.txt").exists()
    assert "tf.random.normal" in (folder / "out.ipynb").read_text()


@pytest.mark.slow
def test_a_write_inside_the_failing_function_happens_once(folder):
    function = "def prepare():\n    " + STRIP.replace("\n", "\n    ") + "return tf.reshape(tf.ones(6), [2, 4])"
    fix(folder, "import tensorflow as tf\n!echo ran >> log.txt", function, "prepare()")
    assert (folder / "data.csv").read_text() == "1\n2\n" and (folder / "log.txt").read_text() == "ran\n"


def test_an_output_that_appears_during_the_run_is_kept(folder):
    done = fix(folder, "open('out.ipynb', 'w').write('mine')")
    assert done.returncode == 2 and "--force" in done.stderr and (folder / "out.ipynb").read_text() == "mine"
