"""Whole text cards, so that a change of wording shows in review. `UPDATE_SNAPSHOTS=1 pytest` writes them anew."""

import os
import re
from pathlib import Path

import pytest
from replays import case_of
from setups import OLDER_KERAS

from tfnbhelper import _guard, pipeline
from tfnbhelper.display.text import text_card
from tfnbhelper.rules import mismatch, recognition, registry

SNAPSHOTS = sorted(Path(__file__).with_name("snapshots").glob("*.txt"))
CARD = "# %% card\n"


def card_of(code):
    return re.sub(
        r"\b(dense|conv2d|sequential|functional)_\d+", r"\1", text_card(pipeline.judge(case_of(code, False)).diagnosis)
    )


@pytest.mark.parametrize("path", SNAPSHOTS, ids=lambda path: path.stem)
def test_card(path):
    if OLDER_KERAS:
        pytest.skip("the snapshots are those of the current Keras")
    code, _, expected = path.read_text("utf-8").partition(CARD)
    card = card_of(code) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(code + CARD + card, "utf-8")
    else:
        assert card == expected


FAULT = "import tensorflow as tf\ntf.reshape(tf.range(6), [4, 2])"


def test_a_crash_of_ours_is_logged_and_said_to_be_ours(monkeypatch, caplog):
    broken = registry.Rule("broken", "ops", "", lambda case: 1 / 0)
    monkeypatch.setattr(recognition, "all_rules", lambda: [broken])
    monkeypatch.setattr(mismatch, "all_rules", list)
    monkeypatch.setattr(_guard, "strict", lambda: False)
    found = pipeline.judge(case_of(FAULT, False)).diagnosis
    assert "tfnbhelper met a bug of its own (ZeroDivisionError)" in found.summary
    assert "No rule" not in found.explanation and "division by zero" in caplog.text


def test_a_time_out_of_ours_is_said_to_be_one():
    case = case_of(FAULT, False)
    with _guard.time_limit(0):
        found = pipeline.judge(case).diagnosis
    assert "tfnbhelper ran out of time" in found.summary and "No rule" not in found.explanation
