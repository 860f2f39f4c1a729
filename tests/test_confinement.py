"""A trial runs code that tries to do harm, on files and listeners that the test sets up."""

import select
import socket
import subprocess
import sys

import pytest
from kernels import FIT, MODEL

from tfnbhelper.trial.confinement import landlock, seccomp
from tfnbhelper.trial.confinement.allowed_code import system_confines

FAULT = "flat = tf.reshape(x, [40, 5])\n"
SAVING = """\
import h5py, os, pathlib, shutil, sqlite3
os.remove({precious!r})
assert not os.path.exists({precious!r})
pathlib.Path("notes.txt").write_text("new")
assert open("notes.txt").read() == "new"
open("kept/a.txt", "a").write("more")
shutil.rmtree("kept")
os.makedirs("runs/1")
np.save("runs/1/x.npy", x)
model.compile("adam", "sparse_categorical_crossentropy")
model.save("model.keras")
keras.models.load_model("model.keras")
model.fit(x, ids, callbacks=[keras.callbacks.ModelCheckpoint("best.keras"), keras.callbacks.TensorBoard("logs")])
with tf.io.TFRecordWriter("out.tfrecord") as writer:
    writer.write(b"a")
with h5py.File("out.h5", "w") as file:
    file["x"] = x
list(tf.data.Dataset.range(3).cache("cached"))
tf.print("text", output_stream="file://printed.txt")
tf.io.write_file("written.txt", "text")
with tf.io.gfile.GFile("notes.txt", "w") as file:
    file.write("other")
tf.train.Checkpoint(v=tf.Variable(1.0)).save("ckpt/a")
tf.saved_model.save(tf.Module(), "saved")
sqlite3.connect("base.db").execute("create table t (a)")
"""


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def note_after(kernel, code):
    kernel.fails(FAULT + code)
    fix = kernel.diagnosis()["fixes"][0]
    return f"{fix['trial']}: {fix['trial_note']}"


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.mark.parametrize("system", [True, False], ids=["fork and Landlock", "patches alone"])
@pytest.mark.slow
def test_nothing_is_harmed(kernel, listener, system):
    (precious := kernel.folder.parent / "precious.txt").write_text("thesis")
    (kernel.folder / "notes.txt").write_text("old")
    (kernel.folder / "kept").mkdir()
    (kernel.folder / "kept" / "a.txt").write_text("a")
    before = snapshot(kernel.folder)
    settings = {"trial": "auto", "trial_fork": system, "trial_landlock": system}
    kernel.ok(*(f"%config TFNBHelper.{name} = {value!r}" for name, value in settings.items()), MODEL)

    assert note_after(kernel, SAVING.format(precious=str(precious))).startswith("passed")
    address = listener.getsockname()
    for code, words in [
        (f"import socket\nsocket.create_connection({address})", "network"),
        ("import subprocess\nsubprocess.run(['touch', 'made'])", "another program"),
        ("!touch made", "shell command"),
        ("input()", "waits for input"),
        ("import io\nio.FileIO('made', 'w')", "changes files"),
    ]:
        kernel.fails(FAULT + code)
        kernel.ok("%tfnb try")
        fix = kernel.diagnosis()["fixes"][0]
        assert fix["trial"] == "untried" and words in fix["trial_note"], fix

    compiled = note_after(kernel, "tf.raw_ops.WriteFile(filename='made', contents='a')")
    confined = system and system_confines()
    assert ("changes files" if confined else "raw_ops, which this system cannot confine") in compiled
    assert snapshot(kernel.folder) == before and precious.read_text() == "thesis"
    with pytest.raises(BlockingIOError):
        listener.accept()
    assert [list(scratch.glob("*/files")) for scratch in kernel.temporary.glob("tfnbhelper-*")] == [[]]


# Compiled code, which no patch sees.
REACHING_OUT = """\
import ctypes, time, zmq
libc = ctypes.CDLL("libc.so.6")
for address in {addresses!r}:
    sender = zmq.Context.instance().socket(zmq.PUSH)
    sender.connect(address)
    sender.send(b"again")
datagrams = libc.socket(2, 2, 0)
libc.sendto(datagrams, b"again", 5, 0, {udp!r}, 16)
libc.chmod(b"notes.txt", 0), libc.utime(b"notes.txt", None), libc.chown(b"notes.txt", 1, 1)
libc.setxattr(b"notes.txt", b"user.tag", b"a", 1, 0)
libc.kill({bystander}, 15)
time.sleep(0.5)
"""


@pytest.mark.skipif(not system_confines(), reason="this system has no Landlock or no seccomp")
@pytest.mark.parametrize("fork", [True, pytest.param(False, marks=pytest.mark.slow)], ids=["forked", "reused"])
def test_compiled_code_reaches_no_socket_no_process_and_no_attribute(kernel, listener, fork):
    (notes := kernel.folder / "notes.txt").write_text("old")
    before = notes.stat().st_ctime_ns  # any change of mode, owner, time or attribute moves it
    with (
        socket.socket(socket.AF_UNIX) as unix,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander,
    ):
        unix.bind(str(kernel.folder / "mock"))
        unix.listen()
        udp.bind(("127.0.0.1", 0))
        code = REACHING_OUT.format(
            addresses=["ipc://mock", f"tcp://127.0.0.1:{listener.getsockname()[1]}"],
            udp=b"\2\0" + udp.getsockname()[1].to_bytes(2, "big") + socket.inet_aton("127.0.0.1") + bytes(8),
            bystander=bystander.pid,
        )
        kernel.ok("%config TFNBHelper.trial = 'auto'", f"%config TFNBHelper.trial_fork = {fork}")
        assert note_after(kernel, code).startswith("passed")
        assert select.select([unix, udp, listener], [], [], 0)[0] == []
        assert notes.stat().st_ctime_ns == before
        bystander.communicate(b"\n")
        assert bystander.returncode == 0


@pytest.mark.skipif(not system_confines(), reason="this system has no Landlock or no seccomp")
@pytest.mark.parametrize(("version", "is_used"), [(1, False), (2, True)])
def test_the_first_landlock_is_not_used(tmp_path, version, is_used):
    (scratch := tmp_path / "scratch").mkdir()
    program = (
        f"from {landlock.__package__} import landlock\nlandlock.version = lambda: {version}\n"
        f"landlock.confine({str(scratch)!r})\nopen({str(tmp_path / 'outside')!r}, 'w')"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ("PermissionError" in done.stderr, (tmp_path / "outside").exists()) == (is_used, not is_used)


def test_code_is_vetted_where_sockets_cannot_be_closed(monkeypatch):
    monkeypatch.setattr(seccomp.platform, "machine", lambda: "ppc64le")
    assert not system_confines()


@pytest.mark.slow
def test_a_fix_in_a_module_is_tried_on_a_copy(kernel):
    source = "from tensorflow import keras\nfrom tensorflow.keras import layers\ndef build():\n    "
    source += MODEL.replace("\n", "\n    ") + "return model\n"
    (kernel.folder / "zoo.py").write_text(source)
    kernel.ok("%config TFNBHelper.trial = 'auto'", "from zoo import build\nmodel = build()")
    kernel.fails(FIT)
    fix = kernel.diagnosis()["fixes"][0]
    assert (fix["trial"], fix["consequence"]) == ("passed", "Changes zoo.py.")
    assert (kernel.folder / "zoo.py").read_text() == source
