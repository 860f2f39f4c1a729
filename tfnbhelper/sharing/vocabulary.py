"""The words that tell nothing about the user, because our own source or that of the libraries has them."""

from __future__ import annotations

import re
import sys
from encodings.aliases import aliases
from functools import cache, partial
from pathlib import Path

from tfnbhelper.evidence.introspection import FRAMEWORK, fields
from tfnbhelper.source.files import is_library

_LIBRARIES = (*FRAMEWORK, "numpy", "pandas", "sklearn", "matplotlib", "PIL", "argparse")
_SPACE_FOR_SIGNS = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256))


def _words(source: bytes) -> set[str]:
    """A word that is only ever capitalised may be somebody's name."""
    found = set(source.translate(_SPACE_FOR_SIGNS).split())
    words = {word.lower() for word in found if word[:1].isalpha() and not (word.isalpha() and word.istitle())}
    return {word.decode() for word in words.union(re.findall(rb"\nclass (\w+)", source))}


@cache
def _words_of(files: frozenset[Path]) -> frozenset[str]:
    words = _words(" ".join([*aliases, *aliases.values()]).encode())
    for file in files:
        words |= _words(file.read_bytes())
    return frozenset(words)


def _has_phrase(files: frozenset[Path], phrase: str) -> bool:
    return phrase.isascii() and any(phrase.encode() in file.read_bytes() for file in files)


class Vocabulary:
    """Words are in lower case, and the names of classes also as they are spelt. Only loaded libraries count."""

    def __init__(self) -> None:
        modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] in _LIBRARIES]
        paths = [fields(module).get("__file__") for module in modules]
        theirs = {Path(path) for path in paths if type(path) is str and path.endswith(".py") and is_library(path)}
        ours = {path for path in Path(__file__).parents[1].rglob("*") if path.suffix in (".py", ".ini", ".json")}
        files = frozenset(filter(Path.is_file, ours | theirs))
        self.has_phrase = cache(partial(_has_phrase, files))
        self.words = _words_of(files)
        self.own_words = _words_of(frozenset(ours))
