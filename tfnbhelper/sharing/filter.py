"""The one filter for all that may leave the machine.

It lets through public words, the names in the code that is shown, and sizes. Any other word gets a made-up name, the
same one everywhere, and any other number is rounded.
"""

from __future__ import annotations

import ast
import math
import os
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from tfnbhelper.model.diagnosis import Diagnosis
from tfnbhelper.sharing.credentials import SPELLED_OUT, credentials_in
from tfnbhelper.sharing.live_data import LiveData
from tfnbhelper.sharing.vocabulary import public_words
from tfnbhelper.source.effects import last_word
from tfnbhelper.source.units import SourceText, Statement

RANGE_IS_THE_FAULT = {
    *("label-out-of-range", "too-few-classes", "labels-beyond-outputs"),
    *("embedding-too-small", "ids-beyond-embedding", "index-out-of-range"),
}
_MOST_TYPED_DIGITS = 6  # a longer number is an ID or a telephone's
_LARGEST_UNKNOWN_SIZE = 9999
# A misspelt name of Keras's is no public word, and may be the fault.
_TAKE_A_KERAS_NAME = re.compile(r"(activation|loss|optimizer|metrics|monitor|padding|dtype|initializer|compile)$", re.I)

_NUMBER = r"\d+(?:\.\d+)?(?:e[+-]?\d{1,3})?"
_WORD = re.compile(rf"{_NUMBER}(?![^\W_])|[^\W_]+")
_OPAQUE = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"  # an e-mail address
    r"|(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}"  # an IP address
    r"|(?<![\w.])(?:\d{2,4}[-/]){2,}\d{2,4}"  # a date or a telephone number
    r"|(?<![A-Za-z0-9+-])(?=[A-Za-z+-]*\d)[A-Za-z0-9+-]{20,}"  # a key
)
_URL = re.compile(r"(?<=\w://)[^\s'\"]+")
_HOME = r"(?:[a-z]:[\\/]+Users|/home|/Users)[\\/]+"
_QUOTED = re.compile(r"""(?:(?<=\bb)|(?<!\w))(['"])([^\n]*?)(\1(?!\w)|\.\.\.|$)""")
_LONE_NUMBER = rf"(?<![\w/\\.]){_NUMBER}(?![\w/\\]|\.\w)"
_SIZE = r"(?:-?\d+|None|\?)"
_NUMBERS = re.compile(
    r"(?P<ours>(?:\bline |\bIn\[|(?:TensorFlow|Keras|Python|NumPy) )\d+(?:\.\d+)*|\b\d\d?\.\d\d?\.\d\d?\b(?!\.\d))"
    rf"|(?P<shape>\((?:{_SIZE}, ?)+{_SIZE}?\)|\[(?:{_SIZE},)*{_SIZE}\])"
    rf"|(?P<range>{_LONE_NUMBER} to -?{_LONE_NUMBER}(?!%))|{_LONE_NUMBER}"
)
_MADE_UP = re.compile(r"anon\d+(?:\.invalid)?|(?<![\w.])\d+(?![\w.])")


def _digits(number: str) -> int:
    """How many are significant."""
    return len(number.partition("e")[0].replace(".", "").strip("0"))


def rounded(number: float) -> float:
    """To one digit, towards zero, so that ids stay inside the table that they index."""
    if not number or not math.isfinite(number):
        return number
    exact = Decimal(str(number))
    result = float(int(exact.scaleb(-exact.adjusted())) * Decimal(10) ** exact.adjusted())
    return int(result) if 1 <= abs(result) < 1e18 else result


def _texts_in(node: ast.AST) -> list[str]:
    values = [inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant)]
    return [v.decode("latin-1") if isinstance(v, bytes) else v for v in values if isinstance(v, (str, bytes))]


def _whole_words(texts: Iterable[str]) -> str:
    choices = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    return rf"(?<![A-Za-z0-9_])(?:{choices or '(?!)'})(?![A-Za-z0-9_])"


class Filter:
    """`shown` are the statements that the failure depends on, and `units` all the code that may hold a credential."""

    def __init__(
        self,
        diagnosis: Diagnosis,
        shown: Iterable[Statement],
        units: Iterable[SourceText],
        namespace: Mapping[str, Any],
    ) -> None:
        self._data, self._vocabulary = LiveData(namespace), public_words()
        self._made_up: dict[str, str] = {}
        self._originals: dict[str, str] = {}
        secrets = credentials_in(unit.tree for unit in units) | self._data.credentials
        self._secrets = {secret for secret in secrets if len(secret) > 2 and _WORD.search(secret)}
        self._secret = re.compile(_whole_words(self._secrets))
        own_home = re.escape(os.path.dirname(os.path.expanduser("~")).rstrip("/\\") or "/home")
        self._home = re.compile(rf"({_HOME}|{own_home}[\\/]+)([^\\/\n'\"]+)", re.I)
        self._names: set[str] = set()  # the words of the code's names
        self._typed: set[str] = set()  # and of its strings too
        self._literals: set[str] = set()
        self._numbers: set[float] = {255}
        for statement in shown:
            self._admit(statement.node)
        self._admit_sizes(diagnosis)

    def _admit(self, tree: ast.AST) -> None:
        for text in _texts_in(tree):
            self._literals.add(text)
            self._typed.update(_WORD.findall(text))
        for node in ast.walk(tree):
            names = [v for v in vars(node).values() if isinstance(v, str) and not isinstance(node, ast.Constant)]
            if isinstance(node, (ast.keyword, ast.Call)):
                if _TAKE_A_KERAS_NAME.search(getattr(node, "arg", None) or last_word(node)):
                    given = [node.value] if isinstance(node, ast.keyword) else node.args
                    names += [t for v in given if isinstance(v, (ast.Constant, ast.List)) for t in _texts_in(v)]
            elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
                if not self._is_private_number(number := str(node.value)):
                    self._numbers.add(float(number))
            for name in names:
                self._typed.update(_WORD.findall(name))
                self._names.update([] if name in self._data.columns else _WORD.findall(name.lower()))

    def _admit_sizes(self, diagnosis: Diagnosis) -> None:
        for shape in self._data.shapes | {tensor.shape or () for tensor in diagnosis.tensors}:
            sizes = [size for size in shape if size]
            self._numbers.update(sizes, (math.prod(sizes[axis:]) for axis in range(len(sizes))))
        if diagnosis.kind in RANGE_IS_THE_FAULT:
            told = " ".join([diagnosis.summary, *(tensor.detail for tensor in diagnosis.tensors)])
            self._numbers.update(float(n) + step for n in re.findall(_LONE_NUMBER, told) for step in (0, 1))

    def _is_private_number(self, number: str) -> bool:
        is_long = number.isdecimal() and _digits(number) > _MOST_TYPED_DIGITS and int(number).bit_count() > 1
        return number in self._secrets or is_long

    def _is_public(self, word: str) -> bool:
        word = word.lower()
        stem = re.sub(r"(?<=[a-z])\d{1,3}$|op$", "", word)  # as in layer12, and in the names of kernels
        return any(form in self._vocabulary or form in self._names for form in (word, stem))

    def _replace(self, original: str, form: str = "anon{}") -> str:
        if original not in self._made_up:
            count = len(self._made_up) + 1
            while f"anon{count}" in self._names or form.format(count) in self._originals:
                count += 1
            self._made_up[original] = form.format(count)
            self._originals[form.format(count)] = original
        return self._made_up[original]

    def _digits_for(self, number: str) -> str:
        """A number stays one, so that the code still runs."""
        if not number.isdecimal():
            return str(rounded(float(number)))
        return self._replace(number, f"1{{:0{len(number) - 1}}}")

    def _word(self, word: str, of_data: bool) -> str:
        if word in self._originals or f"{word}.invalid" in self._originals or word == "invalid":
            return word
        if re.fullmatch(_NUMBER, word):
            is_plain = len(word) < 4 or _digits(word) < 3 or self.is_known(float(word))
            return word if is_plain and word not in self._made_up else self._digits_for(word)
        is_typed = word in self._typed or word.rstrip("0123456789") in self._typed
        return word if self._is_public(word) and (is_typed or not of_data) else self._replace(word)

    def _words(self, text: str, of_data: bool = False) -> str:
        return _WORD.sub(lambda word: self._word(word[0], of_data), text)

    def _without_credentials(self, text: str) -> str:
        """And without all else that is known by its form, or of which even the public words would tell too much."""
        text = _URL.sub(lambda address: self._replace(address[0], "anon{}.invalid"), text)
        text = self._secret.sub(lambda s: self._digits_for(s[0]) if s[0].isdecimal() else self._replace(s[0]), text)
        text = SPELLED_OUT.sub(lambda said: said[0].removesuffix(said[1]) + self._once(said[1]), text)
        text = self._home.sub(lambda home: home[1] + self._once(home[2]), text)
        return _OPAQUE.sub(lambda found: self._replace(found[0]), text)

    def _once(self, text: str) -> str:
        return text if text in self._originals else self._replace(text)

    def is_known(self, number: float) -> bool:
        """Whether the code or a shape has this number, or it is an end of the range that is the fault."""
        return abs(number) in self._numbers

    def number(self, number: float) -> float:
        """A number of the data. The last class is one less than a size."""
        return number if self.is_known(number) or self.is_known(number + 1) else rounded(number)

    def count_classes(self, count: int) -> None:
        """How many classes there are is structure, like a size."""
        self._numbers.add(count)

    def typed_number(self, number: str) -> str:
        return self._digits_for(number) if self._is_private_number(number) else number

    def identifier(self, name: str) -> str:
        """A column can be spelt as an attribute or a keyword."""
        return self._words(name) if name in self._data.columns else name

    def data_name(self, name: str) -> str:
        """A column or a key. Even a public word stays only if the code has it too."""
        return self._words(self._without_credentials(name), of_data=True)

    def literal(self, text: str) -> str:
        """The text of a string in the code."""
        if re.fullmatch(r"[a-zA-Z., ]+-> ?[a-zA-Z.]*", text):  # einsum's axes
            return text
        return self._words(self._without_credentials(text), of_data=text in self._data.texts and not self._has(text))

    def _has(self, text: str) -> bool:
        return text in self._literals or text in self._originals

    def text(self, text: str) -> str:
        """A sentence of ours or of a library's, which may quote anything."""
        text = self._without_data(self._without_credentials(text))
        text = _QUOTED.sub(lambda quoted: quoted[1] + self._quotation(quoted[2]) + quoted[3], text)
        pieces, end = [], 0
        for found in _NUMBERS.finditer(text):
            pieces += [self._words(text[end : found.start()]), self._said_numbers(found)]
            end = found.end()
        return "".join(pieces) + self._words(text[end:])

    def _without_data(self, text: str) -> str:
        """A single word of the data counts only where a message puts a value, since the data may be English."""
        present = [t for t in self._data.texts if t in text and not self._has(t) and re.search(r"[^\W\d_]{2}", t)]
        phrases = _whole_words(t for t in present if len(_WORD.findall(t)) > 1)
        words = rf"(?:(?<=['\"\[/\\])|(?<=: )){_whole_words(present)}(?! [a-z])"
        return re.sub(f"{phrases}|{words}", lambda found: self.data_name(found[0]), text)

    def _quotation(self, text: str) -> str:
        """Quoted words that the code does not have are somebody's sentence."""
        return self._words(text, of_data=True) if re.search(r"[^\W\d] [^\W\d]", text) else text

    def _said_numbers(self, found: re.Match[str]) -> str:
        def shown(number: re.Match[str]) -> str:
            if number[0] in self._made_up or number[0] in self._originals:
                return self._once(number[0])
            value = float(number[0])
            is_size = found["shape"] and value <= _LARGEST_UNKNOWN_SIZE
            if is_size or self.number(value) == value or (not found["range"] and _digits(number[0]) < 3):
                return number[0]
            return f"~{rounded(value)}"

        return found["ours"] or re.sub(_NUMBER, shown, found[0]).replace("-~", "~-")

    def restored(self, text: str) -> str:
        """With the names put back that were replaced."""
        return _MADE_UP.sub(lambda found: self._originals.get(found[0], found[0]), text)
