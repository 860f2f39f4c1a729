"""Each operator gives candidate edits for a mismatch, anywhere along the trail of either side."""
