"""The files that code reads, writes, moves or deletes."""

from __future__ import annotations

import ast
import glob
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.origins import aliases, callee, dotted_name, local_scope, resolve
from tfnbhelper.source.reach import Reach, methods_named
from tfnbhelper.source.refs import Ref

ANYTHING = "\0"  # stands for a part of a path that is not known
_SAVES = re.compile(
    r"save(?!d)\w*|imsave|imwrite\w*|export\w*|tofile|dump|write_(file|graph)|\w+Writer|HDFStore|create_file_writer"
    r"|to_(csv|excel|json|pickle|parquet|hdf|feather|sql|orc|stata|xml|html|latex)|ModelCheckpoint|CSVLogger"
)
_MOVES = re.compile(r"^shutil\.move$|^os\.(renames?|replace)$|gfile\.rename$")
_TARGET_COMES_SECOND = re.compile(
    r"\.save_model$|(saved_model|experimental)\.save$|^joblib\.dump$|^shutil\.copy|gfile\.copy$"
)
_DELETES = re.compile(r"^os\.(remove|unlink|rmdir)$|^shutil\.rmtree$|gfile\.(remove|rmtree)$")
_READS = re.compile(r"read_(text|bytes)|open$")
_ONLY_SPELL = ("join", "Path", "str", "print", "format", "append", "ModelCheckpoint", "CSVLogger")
_PATH_KEYWORDS = ("filepath", "file", "filename", "fname", "path", "path_or_buf", "file_prefix", "export_dir", "dst")
_MOST_MATCHES = 50

PathOf = Callable[[str], "str | None"]


@dataclass(frozen=True)
class Write:
    """`verb` is what happens to the file, as in a sentence."""

    verb: str
    path: Ref


def _opened(call: Ref) -> Write | None:
    of_path = call.receiver if call.last_identifier == "open" and not dotted_name(call) else None
    path, mode = of_path or call.arg(0, "file", "name", "filename"), call.arg(0 if of_path else 1, "mode")
    letters = resolve(mode).literal if mode else "r"
    if not path or (isinstance(letters, str) and not set(letters) & set("wa+")):
        return None
    verbs = {"w": "overwrites", "a": "adds to"}
    return Write(verbs.get(str(letters)[0], "changes"), path)


def _mapped(call: Ref) -> Write | None:
    """What is stored in such an array goes to its file."""
    mode = call.arg(1, "mmap_mode") if call.last_identifier == "load" else call.arg(None, "mode")
    path = call.arg(0, *_PATH_KEYWORDS)
    letters = resolve(mode).literal if mode else "r" if call.last_identifier == "load" else "r+"
    if not path or letters in ("r", "c") or (mode and mode.text == "None"):
        return None
    return Write("overwrites" if letters == "w+" else "changes", path)


def _moved(call: Ref) -> tuple[Ref, Ref] | None:
    """From where to where. A table's `rename` and a string's `replace` take other arguments than a path's."""
    source, target = call.arg(0, "src"), call.arg(1, "dst")
    if _MOVES.search(dotted_name(call)):
        return (source, target) if source and target else None
    if call.last_identifier not in ("rename", "replace") or not source or target or call.keywords or not call.receiver:
        return None
    is_of_path = any("pathlib" in dotted_name(ref) for ref in calls_behind(call.receiver))
    return (call.receiver, source) if is_of_path and not calls_behind(call.receiver, "read_csv") else None


def _saved_by_checkpoint(call: Ref) -> Ref | None:
    owner = resolve(call.receiver) if call.receiver and call.last_identifier in ("save", "write") else None
    if owner and owner.last_identifier == "CheckpointManager":
        return owner.arg(1, "directory")
    position = {"Checkpoint": 0, "Saver": 1}.get(owner.last_identifier) if owner else None
    return None if position is None else call.arg(position, "file_prefix", "save_path")


def _write_of(call: Ref) -> Write | None:
    name = dotted_name(call)
    if call.last_identifier in ("open", "File", "GFile"):
        return _opened(call)
    if re.fullmatch(r"(numpy|joblib)\.load|numpy\..*memmap", name):
        return _mapped(call)
    if moved := _moved(call):
        return Write("overwrites", moved[1])
    if call.last_identifier == "dump" and name.startswith(("json.", "pickle.")):
        return None  # into a file that other code has opened
    if _DELETES.search(name) or (call.last_identifier in ("unlink", "rmdir") and not name):
        return Write("deletes", path) if (path := call.arg(0) if name else call.receiver) else None
    if call.last_identifier in ("write_text", "write_bytes"):
        path = call.receiver
    elif _TARGET_COMES_SECOND.search(name):
        path = call.arg(1, *_PATH_KEYWORDS)
    else:
        saves = (_SAVES.fullmatch(call.last_identifier) or name.endswith("wavfile.write")) and not _is_own(call)
        path = _saved_by_checkpoint(call) or (call.arg(0, *_PATH_KEYWORDS) if saves else None)
    appends = any(value.literal in ("a", True) for key, value in call.keywords.items() if key in ("mode", "append"))
    appends |= call.last_identifier == "create_file_writer"
    return Write("adds to" if appends else "overwrites", path) if path else None


def _is_own(call: Ref) -> bool:
    """Of the user's own function it is the body that tells. Libraries have these methods too."""
    is_common = call.last_identifier in ("save", "save_weights")
    return bool(callee(call) or (not is_common and methods_named(call.history, call.last_identifier)))


def files_used(code: Reach) -> list[Ref]:
    """All that a library is given and may take for a path, where it is not known to write there."""
    calls = [c for c in code.calls if c.last_identifier not in _ONLY_SPELL and not callee(c) and not _write_of(c)]
    paths = [given for call in calls for given in (*call.args, *call.keywords.values())]
    return paths + [call.receiver for call in calls if call.receiver and _READS.match(call.last_identifier)]


def writes_of(code: Reach) -> list[Write]:
    """A callback writes when it is given to training, not where it is made."""
    calls = [call for call in code.calls if call.last_identifier not in ("ModelCheckpoint", "CSVLogger")]
    calls += [inner for call in code.calls for inner in calls_behind(call.arg(None, "callbacks"))]
    moves = [Write("moves", moved[0]) for call in calls if (moved := _moved(call))]
    return [write for call in calls if (write := _write_of(call))] + moves


def _pieces(ref: Ref, path_of: PathOf, depth: int) -> Iterator[str]:
    def spelled(part: Ref) -> str:
        return spelled_path(part, path_of, depth + 1)

    node = ref.node
    if isinstance(node, ast.Constant):
        yield re.sub(r"\{.*?\}", ANYTHING, str(node.value))  # fields for format, or for ModelCheckpoint
    elif isinstance(node, ast.JoinedStr):
        yield from map(spelled, ref.children("values"))
    elif isinstance(node, ast.FormattedValue) and not node.format_spec:
        yield spelled(ref.at(node.value))
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        yield re.sub(r"%[\d.]*[a-z]", ANYTHING, spelled(ref.at(node.left)))
    elif isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Div)):
        yield (os.sep if isinstance(node.op, ast.Div) else "").join(map(spelled, map(ref.at, (node.left, node.right))))
    elif ref.is_call and ref.last_identifier == "format" and ref.receiver:
        yield spelled(ref.receiver)
    elif ref.is_call and (ref.last_identifier in ("Path", "str") or dotted_name(ref) == "os.path.join"):
        yield os.sep.join(map(spelled, ref.args))
    else:
        yield ANYTHING


def spelled_path(ref: Ref, path_of: PathOf, depth: int = 0) -> str:
    """As much of a path as the code tells. `path_of` gives the value of a global, for one that it does not."""
    chain = aliases(ref)
    text = "".join(_pieces(chain[-1], path_of, depth)) if depth < 8 else ANYTHING
    names = [link.name for link in chain if link.name and not local_scope(link, link.name)]
    settled = [name for name in names if (binder := ref.history.binder(name)) and not hasattr(binder.node, "body")]
    return next(filter(None, map(path_of, settled)), text) if ANYTHING in text else text


def existing(path: str) -> list[str]:
    """The files with contents that a spelled path stands for, also as NumPy and checkpoints complete it."""
    pattern = "*".join(map(glob.escape, path.split(ANYTHING)))
    endings = ("", ".np[yz]", ".png", "*.index")
    found = [m for ending in endings for m in islice(glob.iglob(pattern + ending), _MOST_MATCHES)]
    return sorted({m for m in found if os.path.isdir(m) or (os.path.isfile(m) and os.path.getsize(m))})
