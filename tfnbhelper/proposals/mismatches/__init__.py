"""Reads a mismatch from each kind of consumer."""
