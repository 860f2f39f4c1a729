"""The worker's memory, and its end."""

import os
import signal
from pathlib import Path

import psutil
import pytest
from kernels import wait_until

from tfnbhelper.trial import memory

MB = 1 << 20
VERSION_2 = "30 20 0:30 {top} {folder} rw shared:9 - cgroup2 cgroup2 rw"
VERSION_1 = "31 20 0:31 {top} {folder} rw - cgroup cgroup rw,memory"
NO_LIMIT = 9223372036854771712
PHOTO = """\
keras.utils.save_img("leaf.png", np.random.rand(60, 70, 3))
net = keras.Sequential([keras.Input((32, 32, 3)), layers.Conv2D(4, 3), layers.Flatten(), layers.Dense(3)])"""


@pytest.mark.parametrize(
    ("groups", "mount", "top", "files"),
    [
        ("0::/", VERSION_2, "/", {"memory.max": 30 * MB, "memory.stat": f"anon {10 * MB}\nfile {15 * MB}"}),
        ("0::/a", VERSION_2, "/", {"a/memory.max": "max", "a/memory.high": 20 * MB}),
        (
            "0::/job/step",
            VERSION_2,
            "/",
            {
                "job/step/memory.max": 40 * MB,
                "job/step/memory.stat": f"anon {MB}",
                "job/memory.max": 50 * MB,
                "job/memory.stat": f"anon {25 * MB}\nshmem {5 * MB}",
                "other/memory.max": MB,
            },
        ),
        (
            "5:cpu:/other\n4:memory:/job/step\n0::/",
            VERSION_1,
            "/",
            {
                "job/step/memory.limit_in_bytes": NO_LIMIT,
                "job/memory.limit_in_bytes": 30 * MB,
                "job/memory.stat": f"rss 0\ntotal_rss {10 * MB}\ntotal_cache {15 * MB}",
                "other/memory.limit_in_bytes": MB,
            },
        ),
        ("4:memory:/docker/1f/inner", VERSION_1, "/docker/1f", {"inner/memory.limit_in_bytes": 20 * MB}),
        ("4:memory:/pod/1f", VERSION_1, "/pod/1f", {"memory.stat": f"hierarchical_memory_limit {20 * MB}"}),
    ],
    ids=["container", "throttled", "nested", "nested in version 1", "part of the tree", "limit out of sight"],
)
def test_the_tightest_memory_limit_counts(tmp_path, groups, mount, top, files):
    (tmp_path / "cgroup").write_text(groups)
    (tmp_path / "mountinfo").write_text(mount.format(top=top, folder=tmp_path / "tree"))
    for name, text in files.items():
        (tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tree" / name).write_text(f"{text}\n")
    assert memory.available(tmp_path) == 20 * MB


def test_without_cgroups_the_machines_memory_counts(tmp_path):
    assert 20 * MB < memory.available(tmp_path) <= psutil.virtual_memory().total


def test_an_edit_that_makes_something_huge_does_not_end_the_search(kernel):
    kernel.ok("%config TFNBHelper.trial = 'auto'", PHOTO)
    kernel.fails("photo = keras.utils.load_img('leaf.png', target_size=(48, 48))\nnet.predict(np.array(photo))")
    found = kernel.diagnosis()
    assert "memory" not in found["summary"] and found["fixes"][0]["trial"] == "passed", found


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("fork", "killed"),
    [
        (True, "worker"),
        pytest.param(True, "kernel", marks=pytest.mark.slow),
        pytest.param(False, "kernel", marks=pytest.mark.slow),
    ],
)
def test_a_trial_outlives_neither_its_worker_nor_the_kernel(bare, fork, killed):
    bare.load("auto").ok(f"%config TFNBHelper.trial_fork = {fork}")
    # The sum lets no other thread of its process run.
    bare.client.execute("%%tfnb try\nimport itertools\nopen('begun', 'w').close()\nsum(itertools.repeat(0))")
    wait_until(lambda: list(bare.temporary.rglob("begun")), seconds=180)
    family = psutil.Process(bare.process.pid).children(recursive=True)
    try:
        running = [process for process in family if "-c" in process.cmdline()]
        scores = [Path(f"/proc/{process.pid}/oom_score_adj").read_text() for process in running]
        victims = [process for process in family if process.ppid() == bare.process.pid]
        for pid in [process.pid for process in victims] if killed == "worker" else [bare.process.pid]:
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: all(map(has_ended, family)))
        wait_until(lambda: not list(bare.temporary.glob("tfnbhelper-*")))
        assert scores == ["1000\n"] * (2 if fork else 1)
    finally:
        for process in family:
            if not has_ended(process):
                process.kill()
