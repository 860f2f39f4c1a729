"""The `# %%` sections of a script, which Spyder's `%runcell` runs one at a time."""

from __future__ import annotations

import re

from tfnbhelper.source.units import SourceText, Statement

_HEADING = re.compile(r"^[ \t]*(?:# ?%%+|# <codecell>|# In\[)(.*)\n?", re.M)
_ASKED_FOR = re.compile(r"""runcell(?: -i |\()(\d+)|runcell(?: -n |\()(?:"([^"]*)"|'([^']*)'|(\S+))""")


def section_run_by(statement: Statement, script: SourceText) -> tuple[int, int] | None:
    """Its span, without the heading. The text above the first heading is section 0. None for a run of the whole."""
    asked = _ASKED_FOR.search(statement.code)
    if not asked:
        return None
    headings = list(_HEADING.finditer(script.text))
    starts = [0, *(heading.end() for heading in headings)]
    ends = [*(heading.start() for heading in headings), len(script.text)]
    names = ["", *(heading[1].strip() for heading in headings)]
    name = "".join(asked.groups(""))
    index = int(name) if asked[1] else names.index(name) if name in names else len(names)
    return (starts[index], ends[index]) if index < len(names) else None


def statements_run_by(statement: Statement, script: SourceText) -> list[Statement]:
    start, end = section_run_by(statement, script) or (0, len(script.text))
    return [inner for inner in script.statements if start <= inner.start < end]
