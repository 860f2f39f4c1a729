"""A whole text card for each kind, in snapshots/, so that a change of wording shows in review.

The test that runs a kind's first example compares its card. `UPDATE_SNAPSHOTS=1 pytest -m ''` writes them anew.
"""

import os
import random
import re
import sys
from pathlib import Path

from setups import OLDER_KERAS

import tfnbhelper
from tfnbhelper.display.text import text_card
from tfnbhelper.rules.registry import all_rules

FOLDER = Path(__file__).with_name("snapshots")
# What depends on the tests that ran before, or on the machine.
_MASKS = {
    r"In\[\d+\]": "In[n]",
    r"(?<=[a-z])(_\d+)+\b": "",
    r"0x[0-9a-f]{6,}": "0x",
    r"/tmp/\S+/": "",
}


def assert_snapshot(kind, card, has_measurements=False):
    """Line breaks are not compared, since they move with what is masked."""
    if OLDER_KERAS:  # the snapshots are those of the current Keras
        return
    for pattern, mask in _MASKS.items():
        card = re.sub(pattern, mask, card)
    if has_measurements:
        card = re.sub(r"(?<!line )(?<![\w.])(?!\d\. )-?\d+([.,]\d+)*(e[+-]?\d+)?", "#", card)
        # Whether a trial cuts a loop short depends on the machine's speed.
        card = re.sub(r"#\s+passes\s+of\s+its\s+loops\s+ran", "the cell ran", card)
    path = FOLDER / f"{kind}.txt"
    saved = path.read_text("utf-8") if path.exists() else ""
    if card.split() == saved.split():
        return
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(card + "\n", "utf-8")
    else:
        assert card + "\n" == saved, f"the card is now:\n{card}"


def card_in(kernel):
    return kernel.value("__import__('cards').last_card()")


def last_card():
    """Runs in the kernel."""
    return text_card(tfnbhelper.last())


def diagnoses_in_three_orders():
    """Runs in the kernel: of its last error, with the rules as they are, reversed, and shuffled."""
    rules = all_rules()
    usual, found = list(rules), []
    try:
        for order in (usual, usual[::-1], random.Random(0).sample(usual, len(usual))):
            rules[:] = order
            found.append(repr(tfnbhelper.diagnose(sys.last_value)))
    finally:
        rules[:] = usual
    return found


MARKS = re.compile(r"  # (?:here|involved)$", re.M)


def assert_lines_as_marked(found, code):
    """`# here` marks the Cause. `# involved` marks a line that the card must show, and must not call the Cause."""
    origins = [found["origin"]["code"]] if found["origin"] else []
    causes, involved = (re.findall(rf"^\s*(.*)  # {mark}$", code, re.M) for mark in ("here", "involved"))
    shown = {place["code"] for place in (*found.get("sources", ()), found.get("failed_at")) if place}
    assert bool(origins) == bool(causes) and set(origins) <= set(causes), f"CAUSE {origins} SHOWN {shown} {found}"
    assert not involved or shown & set(involved), f"not SHOWN in {shown}: {found}"
