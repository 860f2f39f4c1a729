"""Small readers of error messages."""

from __future__ import annotations

import re

_LONGEST_GIST = 240
_PREAMBLE = re.compile(
    r"\s|File \"|in user code:|Graph execution error|Detected at node|Exception encountered|Node: |Traceback"
)


def gist(message: str) -> str:
    """The first line of a message that says something."""
    lines = [re.sub(r"\{\{function_node \S+\}\} ?", "", line[:2000]) for line in message.split("\n")]
    nested = [match[1] for line in lines if (match := re.match(r" {4}\w+Error: (.+)", line))]
    line = next(iter(nested[-1:] or [line for line in lines if line and not _PREAMBLE.match(line)]), "")
    return line if len(line) <= _LONGEST_GIST else line[:_LONGEST_GIST] + "..."
