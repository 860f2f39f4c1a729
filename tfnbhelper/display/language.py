"""Translates a Message as it is shown. The diagnosis itself stays English, and so do its JSON and its code."""

from __future__ import annotations

import locale
import os
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from tfnbhelper.model.message import Message, filled

CATALOGUES = Path(__file__).with_name("locale")
_WIDE_MARKS = {", ": "，", "; ": "；", ": ": "："}
_MARK_BETWEEN_FIELDS = re.compile(r"(?<=\})[,;:] (?=\{)")
_OUR_SPACE = "\0"  # a space of the template's, while the fields are put in
_NEEDLESS_SPACE = re.compile("(?<=[。！？，；：）])\0|(?<=[一-鿿])\0(?=[一-鿿（])")


def chosen(setting: str = "auto") -> str:
    if setting != "auto":
        return setting
    named = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    system = next(filter(None, named), None) or locale.getlocale()[0] or ""
    return "zh" if system.lower().startswith(("zh", "chinese")) else "en"


def translated(gettext: Callable[[str], str], text: Any) -> Any:
    """All that is no Message, such as a name or code of the user's, stays as it is."""
    if not isinstance(text, Message) or not text:
        return text
    template = _MARK_BETWEEN_FIELDS.sub(lambda mark: _WIDE_MARKS[mark[0]], gettext(text.template))
    fields = {name: translated(gettext, field) for name, field in text.fields.items()}
    spaced = filled(template.replace(" ", _OUR_SPACE), fields)
    return _NEEDLESS_SPACE.sub("", spaced).replace(_OUR_SPACE, " ")


@cache
def translator(language: str) -> Callable[[Any], Any]:
    """The catalogue is compiled in memory, so that no compiled file can be older than its source."""
    if language == "en":
        return lambda text: text
    from gettext import GNUTranslations
    from io import BytesIO

    from babel.messages import mofile, pofile

    compiled = BytesIO()
    with open(CATALOGUES / f"{language}.po", "rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source), use_fuzzy=False)
    compiled.seek(0)
    return partial(translated, GNUTranslations(compiled).gettext)
