"""Cells and objects left from an earlier run."""
