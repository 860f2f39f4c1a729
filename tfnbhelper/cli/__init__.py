"""The tfnbhelper command: saved notebooks and pasted tracebacks."""
