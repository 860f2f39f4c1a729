"""A sentence that keeps its template and fields until it is shown, so that the template can be translated."""

from __future__ import annotations

from collections.abc import Mapping


class Message(str):
    """As a string it is the English sentence, which is what the JSON and `tfnbhelper.last()` give."""

    template: str
    fields: Mapping[str, object]

    def __new__(cls, template: str, fields: Mapping[str, object]) -> Message:
        text = template.format_map(fields)
        if template.startswith("{") and template.endswith(".") and text.startswith("the "):
            text = "T" + text[1:]  # a phrase opens the sentence
        message = super().__new__(cls, text)
        message.template, message.fields = template, fields
        return message

    def __reduce__(self) -> tuple[type[Message], tuple[str, Mapping[str, object]]]:
        return Message, (self.template, self.fields)


def say(template: str, /, **fields: object) -> Message:
    """Code is shown by its label, and a list as an enumeration. Only fields that are Messages get translated."""
    return Message(template, {name: _plain(value) for name, value in fields.items()})


def sentences(*parts: str | None) -> Message:
    """One after the other, without those that are missing."""
    fields = {f"part{number}": part for number, part in enumerate(filter(None, parts))}
    return Message(" ".join(f"{{{name}}}" for name in fields), fields)


def _plain(value: object) -> object:
    if isinstance(value, list):
        return _enumeration([_plain(item) for item in value])
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return getattr(value, "label", value)


def _enumeration(items: list[object]) -> object:
    if len(items) < 2:
        return items[0] if items else ""
    first = items[0]
    for item in items[1:-1]:
        first = say("{first}, {second}", first=first, second=item)
    return say("{first} and {last}", first=first, last=items[-1])
