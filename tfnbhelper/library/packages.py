"""The packages of which we know what their calls can do."""

from __future__ import annotations

import re
import sys

_SCIENTIFIC = {
    *("tensorflow", "keras", "tf_keras", "numpy", "pandas", "scipy", "sklearn", "h5py", "matplotlib", "seaborn"),
    *("PIL", "tqdm"),
}
# Unlike those, these may reach files from compiled code or from other processes.
_NATIVE = {"cv2", "skimage", "joblib", "tfnbhelper"}
_PLAIN_STANDARD = {
    *("__future__", "abc", "argparse", "bisect", "calendar", "collections", "contextlib", "copy", "csv", "dataclasses"),
    *("datetime", "enum", "functools", "gc", "glob", "gzip", "heapq", "io", "itertools", "json", "math", "operator"),
    *("pathlib", "pickle", "pprint", "random", "re", "statistics", "string", "textwrap", "time", "typing"),
    *("unicodedata", "warnings"),
}

# What these do to weights, data and files is known by the name of the call.
FAMILIAR = {*sys.stdlib_module_names, *_SCIENTIFIC, *_NATIVE, "IPython"}
# These reach files, processes and the network only through calls that the worker patches or blocks.
CONFINABLE = {
    *_SCIENTIFIC,
    *_PLAIN_STANDARD,
    *("IPython", "importlib", "logging", "os", "shutil", "sqlite3", "sys", "tempfile", "bz2", "lzma", "tarfile"),
    "zipfile",
}
# What these write, they write by the calls that source/writes.py knows, or by those of `_ACTING`.
_COMPUTING = {
    *_SCIENTIFIC,
    *_NATIVE,
    *_PLAIN_STANDARD,
    *("ml_dtypes", "mpl_toolkits", "dateutil", "pytz", "_io", "_random", "array", "ast", "base64", "builtins", "cmath"),
    *("decimal", "fnmatch", "fractions", "genericpath", "hashlib", "inspect", "ntpath", "numbers", "platform"),
    *("posixpath", "struct", "timeit", "traceback", "types", "uuid", "wave", "weakref", "xml", "zoneinfo"),
    "pybind11_builtins",  # the base of compiled classes, such as TensorFlow's dtypes
}
_READING = re.compile(
    r"os\.(path|listdir|scandir|walk|stat|getcwd|getenv|environ|cpu_count|sep|linesep|name|fspath|makedirs|mkdir)\b"
    r"|sys\.(argv|path|stdout|stderr|version|platform|maxsize|getsizeof|float_info)"
    r"|IPython\.(core\.)?display\b|tempfile\.(mk|gettempdir)|urllib\.parse\b"
    r"|logging\.(getLogger|debug|info|warning|error|exception|critical|log|\w*Logger|Filterer|Formatter)$"
)
_ACTING = re.compile(r"\.raw_ops\b|\.ctypeslib\b|\.(get_file|BackupAndRestore|VideoCapture)$")


def only_computes(name: str) -> bool:
    """Of a dotted name: `os.path.join` does, and `os.system` does not."""
    is_known = name.partition(".")[0] in _COMPUTING or _READING.match(name)
    return bool(is_known) and not _ACTING.search(name)
