"""What a cell would do to files is seen, named and not done."""

import json
import subprocess
import sys

import pytest
from kernels import FIT, MODEL, PRELUDE

from tfnbhelper.trial.confinement.changes import Changes
from tfnbhelper.trial.worker.file_effects import file_effects

FILES = {"photos/cats/1.jpg": "cat", "photos/dogs/2.jpg": "dog", "notes.txt": "notes", "old.txt": "old", "empty": ""}
# The redirects stay for the life of a process, so each cell gets its own.
IN_OVERLAY = """\
import bz2, json, os, sys
from tfnbhelper.trial.confinement import overlay, redirects
overlay._LARGEST_COPY = 4  # so that a move both copies files and leaves stand-ins
copies = overlay.Overlay(sys.argv[1])
redirects.redirect_python(copies)
from tfnbhelper.trial.worker.file_effects import file_effects
copies.begin(sys.argv[1])
exec(sys.argv[2])
print(json.dumps(file_effects(copies.changes, os.getcwd())))
"""
IMPORTS = "import glob, os, shutil, tempfile\nfrom pathlib import Path\n"
SHOW = "\nprint(sorted((str(p), p.is_file() and p.read_bytes()) for p in Path().rglob('*')))"
NOTHING = "It would replace no data or model that the kernel has, and none of your files."


def fill(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return contents(folder)


def contents(folder):
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def python(folder, *arguments):
    environment = {"PYTHONPATH": ":".join(sys.path), "TMPDIR": str(folder.parent / "scratch")}
    done = subprocess.run(
        [sys.executable, "-c", *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert not done.returncode, done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize(
    ("cell", "effects"),
    [
        ("shutil.rmtree('photos')", {"delete": ["photos"]}),
        ("os.remove('empty'); Path('old.txt').unlink()", {"delete": ["empty", "old.txt"]}),
        ("os.remove('photos/cats/1.jpg'); os.removedirs('photos/cats')", {"delete": ["photos/cats"]}),
        ("for p in list(Path().rglob('*.jpg')): p.unlink()", {"delete": ["photos/cats/1.jpg", "photos/dogs/2.jpg"]}),
        ("shutil.rmtree('photos'); os.mkdir('photos'); Path('photos/new').touch()", {"delete": ["photos"]}),
        ("shutil.move('photos', 'archive')", {"move": ["photos to archive"]}),
        ("shutil.move('notes.txt', 'photos')", {"move": ["notes.txt to photos/notes.txt"]}),
        ("Path('notes.txt').replace('old.txt')", {"overwrite": ["old.txt"], "move": ["notes.txt to old.txt"]}),
        ("os.rename('photos', 'a'); shutil.rmtree('a/dogs')", {"move": ["photos to a"], "delete": ["a/dogs"]}),
        ("shutil.move('old.txt', tempfile.mkdtemp())", {"move": ["old.txt to a temporary folder"]}),
        ("Path('new').write_text('a'); os.replace('new', 'old.txt')", {"overwrite": ["old.txt"]}),
        ("shutil.copytree('photos', 'copy'); os.rename('copy', 'other'); shutil.rmtree('other/cats')", {}),
        ("shutil.rmtree('notes.txt', ignore_errors=True); shutil.rmtree('missing', True)", {}),
        ("try: os.remove('photos')\nexcept IsADirectoryError: pass", {}),
        ("try: os.rename('photos/cats', 'photos/dogs')\nexcept OSError: pass", {}),
        ("with tempfile.NamedTemporaryFile(dir='.') as file: file.write(b'a')", {}),
        ("class Tidy: remove = os.remove\nTidy().remove('old.txt')", {"delete": ["old.txt"]}),
        ("import bz2\nwith bz2.open('old.txt', 'wb') as file: file.write(b'a')", {"overwrite": ["old.txt"]}),
    ],
)
def test_a_cell_sees_what_it_would_really_leave_and_its_changes_are_named(tmp_path, cell, effects):
    (tmp_path / "scratch").mkdir()
    before = fill(folder := tmp_path / "work")
    seen, named = python(folder, IN_OVERLAY, str(tmp_path / "scratch"), IMPORTS + cell + SHOW)
    assert contents(folder) == before and json.loads(named) == effects
    assert [seen] == python(folder, IMPORTS + cell + SHOW)


def test_many_files_are_counted_by_folder():
    changes = Changes()
    changes.deleted = {"/work/thesis.tex", *(f"/work/photos/{kind}/{n}.jpg" for kind in "ab" for n in range(1500))}
    changes.moved = {f"/work/all/{n}.png": f"/work/split/{n % 2}/{n}.png" for n in range(50)}
    assert file_effects(changes, "/work") == {
        "move": ["50 entries of all to split"],
        "delete": ["1,500 entries of photos/a", "1,500 entries of photos/b", "thesis.tex"],
    }


@pytest.fixture(scope="module")
def rehearse(_warm):
    before = fill(_warm.folder)
    _warm.ok(PRELUDE, IMPORTS + "gfile = tf.io.gfile")

    def said(cell):
        reply = _warm.ok(f"%%tfnb try\n{cell}")
        assert contents(_warm.folder) == before
        return reply.stdout

    return said


@pytest.mark.xdist_group("overlay")
@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("shutil.rmtree('photos')", "It would delete photos. The kernel"),
        ("gfile.rmtree('photos')\ngfile.remove('empty')", "It would delete empty and photos. The kernel"),
        ("shutil.move('photos', 'archive')", "It would move photos to archive. The kernel"),
        (
            "gfile.rename('photos', 'archive')\nassert sorted(gfile.listdir('archive')) == ['cats', 'dogs']",
            "It would move photos to archive. The kernel",
        ),
        (
            "gfile.remove('old.txt')\nopen('new.txt', 'w').close()\nfor f in gfile.glob('*.txt'): gfile.remove(f)",
            "It would delete notes.txt and old.txt. The kernel",
        ),
        (
            "for call in (lambda: gfile.remove('missing'), lambda: gfile.rename('old.txt', 'notes.txt')):\n"
            "    try: call()\n    except tf.errors.OpError: continue\n    raise AssertionError",
            NOTHING,
        ),
        (
            "np.savetxt('old.txt', x)\nassert np.loadtxt('old.txt').shape == (40, 4)\nnp.savetxt('x.gz', x)\n"
            "x.tofile('x.bin')\nshutil.make_archive('all', 'bztar', 'photos')",
            "It would overwrite old.txt. The kernel",
        ),
        (
            "v = tf.Variable(1.0)\nkept = tf.train.CheckpointManager(tf.train.Checkpoint(v=v), 'runs', 1)\n"
            "kept.save()\nkept.save()\nv.assign(2.0)\nkept.checkpoint.restore(tf.train.latest_checkpoint('runs'))\n"
            "assert v == 1.0 and len(gfile.glob('runs/*.index')) == 1",
            NOTHING,
        ),
        ("tf.function(lambda: tf.constant(os.path.exists('old.txt') and open('old.txt').read()))()", NOTHING),
        ("np.memmap('notes.txt', mode='r+')[:] = 0", "It would overwrite notes.txt. The kernel"),
    ],
)
def test_a_rehearsal_lists_what_it_would_do_to_files(rehearse, cell, said):
    answer = rehearse(cell)
    assert answer.startswith("The cell ran") and said in answer, answer


@pytest.mark.xdist_group("overlay")
@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("!rm -r photos", "What it would do to your files is not known"),
        ("os.remove('old.txt')\n!rm -r photos", "It would delete old.txt. It may change more files"),
        ("1 / 0\nshutil.rmtree('photos')", "is not known: it did not run to its end"),
        ("try: os.system('rm -r photos')\nexcept OSError: pass", "is not known: it starts another program"),
        ("import ctypes\nctypes.CDLL('libc.so.6').unlink(b'old.txt')", "it uses ctypes"),
        (
            "for n in tf.data.Dataset.range(100_000):\n    if n == 99_999: os.remove('old.txt')",
            "is not known: its loops, its training or its data were cut short",
        ),
        (
            "os.rename('old.txt', 'new.txt')\nlist(tf.data.Dataset.from_tensors('new.txt').map(tf.io.read_file))",
            "cannot be judged: it reads from inside a graph",
        ),
    ],
)
def test_a_rehearsal_that_saw_part_of_a_cell_says_so(rehearse, cell, said):
    answer = rehearse(cell)
    assert said in answer and "It would replace no" not in answer, answer


@pytest.mark.xdist_group("overlay")
def test_a_branch_that_trained_weights_decide_is_not_taken_for_seen(rehearse, _warm):
    _warm.ok(MODEL.replace('"cat', '"sparse_cat'), FIT)
    answer = rehearse("if np.abs(model.get_weights()[1]).max() > 0.5:\n    shutil.rmtree('photos')")
    assert "is not known: it may take another branch" in answer, answer


@pytest.mark.xdist_group("overlay")
def test_what_a_fix_deletes_or_moves_is_in_its_consequence(rehearse, _warm):
    _warm.ok("steps = {'clear': shutil.rmtree, 'keep': os.rename}")
    _warm.fails("noise = tf.random_normal([2])\nsteps['clear']('photos')\nsteps['keep']('old.txt', 'older.txt')")
    fix = _warm.diagnosis()["fixes"][0]
    assert (fix["trial"], fix["applicability"]) == ("passed", "costly")
    assert "Moves old.txt to older.txt." in fix["consequence"] and "Deletes photos." in fix["consequence"]
    assert "Deletes photos." in fix["code"] and (_warm.folder / "photos" / "cats" / "1.jpg").exists()


@pytest.mark.xdist_group("overlay")
def test_code_that_cannot_be_confined_is_not_rehearsed(rehearse, _warm):
    _warm.ok("%config TFNBHelper.trial_landlock = False")
    try:
        answer = rehearse("tf.raw_ops.WriteFile(filename='old.txt', contents='a')")
    finally:
        _warm.ok("%config TFNBHelper.trial_landlock = True")
    assert "it uses raw_ops, which this system cannot confine" in answer
