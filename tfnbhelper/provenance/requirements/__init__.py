"""Reads from a failure what a consumer wanted of a value. Each sort of consumer has a reader."""
