"""A sentence that keeps its template and fields until it is shown, so that the template can be translated."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping

# A doubled brace, or a field with the full stop that may follow it.
FIELD = re.compile(r"\{\{|\}\}|\{(?P<field>[^{}]+)\}(?P<stop>\.(?!\S)|。)?")


class Message(str):
    """As a string it is the English sentence, which is what the JSON and `tfnbhelper.last()` give.

    `fields` has only text, under what stands between the braces. So a Message keeps nothing alive, and pickles.
    """

    template: str
    fields: dict[str, str]
    first_letter: Callable[[str], str]

    def __new__(cls, template: str, fields: Mapping[str, object], first_letter: Callable[[str], str] = str) -> Message:
        texts = {field: _text_of(field, fields) for field, _ in FIELD.findall(template) if field}
        text = filled(template, texts)
        if template.startswith("{") and template.endswith(".") and text.startswith("the "):
            text = "T" + text[1:]  # a phrase opens the sentence
        message = super().__new__(cls, first_letter(text[:1]) + text[1:])
        message.template, message.fields, message.first_letter = template, texts, first_letter
        return message

    def __reduce__(self) -> tuple[object, ...]:
        return Message, (self.template, self.fields, self.first_letter)


def say(template: str, /, **fields: object) -> Message:
    """Code is shown by its label, and a list as an enumeration. Only fields that are Messages get translated."""
    return Message(template, fields)


def joined(mark: str, parts: Iterable[object]) -> Message:
    """With a mark of punctuation between them, and without those that are None or empty."""
    texts = filter(None, (_shown(part) for part in parts if part is not None))
    fields = {f"part{number}": text for number, text in enumerate(texts)}
    return Message(mark.join(f"{{{name}}}" for name in fields), fields)


def sentences(*parts: str | None) -> Message:
    """One after the other, without those that are missing."""
    return joined(" ", filter(None, parts))


def listed(items: Iterable[object]) -> str:
    """As in "a, b and c"."""
    *most, last = list(items) or [""]
    return say("{first} and {last}", first=joined(", ", most), last=last) if most else _shown(last)


def capitalized(phrase: str) -> Message:
    """A phrase of ours that opens a sentence or a title."""
    return Message("{phrase}", {"phrase": phrase}, str.upper)


def uncapitalized(title: str) -> Message:
    """A title or sentence of ours that goes on from another."""
    return Message("{title}", {"title": title}, str.lower)


def filled(template: str, texts: Mapping[str, str]) -> str:
    """A field that ends in a full stop gets no second one."""

    def text_for(match: re.Match[str]) -> str:
        if not match["field"]:
            return match[0][0]
        text = texts[match["field"]]
        return text if text.endswith((".", "。")) else text + (match["stop"] or "")

    return FIELD.sub(text_for, template)


def _text_of(field: str, fields: Mapping[str, object]) -> str:
    if field in fields:
        return _shown(fields[field])
    return str(f"{{{field}}}".format_map(fields))  # it has a format, an attribute or an index


def _shown(value: object) -> str:
    if isinstance(value, list):
        value = listed(value)
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    value = getattr(value, "label", value)
    return value if isinstance(value, Message) else format(value)
