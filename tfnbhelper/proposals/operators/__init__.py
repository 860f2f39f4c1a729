"""Each module is an operator: its `propose(case, need)` gives edits anywhere along the trail of either side."""
