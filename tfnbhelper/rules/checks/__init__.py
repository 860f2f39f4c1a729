"""Faults that raise no error, which `%tfnb check` looks for."""
