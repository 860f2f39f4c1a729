"""Which files are the user's, and writing a fix to them."""

import os
import resource
from contextlib import contextmanager

import pytest

from tfnbhelper.model.diagnosis import Rewrite
from tfnbhelper.source.files import Refused, is_library, read_source, write_fix


def rewrite_of(path, old="46", new="64\nadded = 1"):
    before = read_source(str(path))
    return Rewrite(None, None, str(path), before, before.replace(old, new))


@pytest.mark.parametrize(
    ("text", "encoding", "end"),
    [
        ("# -*- coding: gbk -*-\r\n# 灰度图\r\nsize = 46\r\n", "gbk", "\r\n"),
        ("# 灰度图\nsize = 46", "utf-8-sig", "\n"),
        ("# coding: latin-1\r# café\rsize = 46\r", "latin-1", "\r"),
        ("a = 1\r\nb = 2\nc = 3\nsize = 46\nd = 4\r\n", "utf-8", "\n"),
    ],
)
def test_encoding_line_ends_and_mode_are_kept(tmp_path, text, encoding, end):
    path = tmp_path / "训练.py"
    path.write_bytes(text.encode(encoding))
    path.chmod(0o750)
    write_fix([rewrite_of(path)])
    assert path.read_bytes() == text.replace("46", f"64{end}added = 1").encode(encoding)
    assert (tmp_path / "训练.py.bak").read_bytes() == text.encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o750 and len(os.listdir(tmp_path)) == 2


def test_a_link_stays_a_link_and_an_older_backup_is_kept(tmp_path):
    (real := tmp_path / "real.py").write_text("size = 46\n")
    (tmp_path / "real.py.bak").write_text("older")
    (link := tmp_path / "link.py").symlink_to(real)
    write_fix([rewrite_of(link)])
    assert link.is_symlink() and "64" in real.read_text() and (tmp_path / "real.py.bak").read_text() == "older"


def test_nothing_is_written_if_one_file_is_refused(tmp_path):
    first, second = tmp_path / "a.py", tmp_path / "b.py"
    first.write_text("size = 46\n")
    second.write_text("# coding: ascii\nsize = 46\n")
    with pytest.raises(Refused, match="cannot hold"):
        write_fix([rewrite_of(first), rewrite_of(second, new="大小")])
    assert first.read_text() == "size = 46\n" and len(os.listdir(tmp_path)) == 2


@contextmanager
def files_limited_to(size):
    """A write past this size fails, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("lines", [499, 900], ids=["no room for the fix", "no room for the backup"])
def test_a_full_disk_changes_nothing(tmp_path, lines):
    files = {tmp_path / "a.py": "size = 46\n", tmp_path / "b.py": "size = 46\n" * lines}
    for path, text in files.items():
        path.write_text(text)
    with pytest.raises(Refused), files_limited_to(5000):
        write_fix([rewrite_of(path) for path in files])
    assert {path: path.read_text() for path in tmp_path.iterdir()} == files


def test_the_owner_and_other_names_of_a_file_are_kept(tmp_path):
    (path := tmp_path / "a.py").write_text("size = 46\n")
    os.link(path, tmp_path / "same.py")
    owner = (1234, 2345) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    write_fix([rewrite_of(path)])
    assert {(file.stat().st_uid, file.stat().st_gid) for file in tmp_path.iterdir()} == {owner}
    assert "64" in (tmp_path / "same.py").read_text()


@pytest.mark.parametrize(
    ("file", "beside", "expected"),
    [
        ("zoo/nets/vgg.py", {"Model_Zoo-1.0.dist-info/RECORD": "zoo/__init__.py,,\n"}, True),
        ("six.py", {"six-1.0.dist-info/RECORD": "six.py,,\n"}, True),
        ("zoo/__init__.py", {"zoo-1.0.dist-info/METADATA": ""}, True),
        ("train.py", {"zoo-1.0.dist-info/RECORD": "zoo/__init__.py,,\n"}, False),
        ("mine/__init__.py", {"mine-1.0.dist-info/RECORD": "__editable__.mine.pth,,\n"}, False),
        ("mine/__init__.py", {"mine.egg-info/top_level.txt": "mine\n"}, False),
        ("keras/src/layers/layer.py", {}, True),
        ("tensorflow/__init__.py", {"tensorflow/python/framework/ops.py": ""}, True),
        ("absl/app.py", {"absl/__init__.py": ""}, True),
        ("keras.py", {}, False),
        ("tensorflow/homework.py", {"tensorflow/__init__.py": ""}, False),
        ("numpy/homework.py", {}, False),
    ],
)
def test_a_library_is_known_wherever_it_is_installed(tmp_path, file, beside, expected):
    for name, text in {file: "", **beside}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert is_library(str(tmp_path / file)) == expected


def test_a_library_on_the_path_is_not_blamed(shared, tmp_path):
    (tmp_path / "old_zoo.py").write_text("import tensorflow as tf\ndef noise():\n    return tf.random_normal([2])\n")
    (tmp_path / "old_zoo-1.0.dist-info").mkdir()
    (tmp_path / "old_zoo-1.0.dist-info" / "RECORD").write_text("old_zoo.py,,\n")
    shared.ok(f"import sys, tfnbhelper; sys.path.append({str(tmp_path)!r}); import old_zoo; sys.path.pop()")
    shared.fails("old_zoo.noise()")
    found = shared.value("tfnbhelper.last().to_json()")
    assert found["failed_at"]["code"] == "old_zoo.noise()" and not (found["origin"] or {}).get("file")
    assert not any("%tfnb apply" in fix["code"] for fix in found["fixes"])
