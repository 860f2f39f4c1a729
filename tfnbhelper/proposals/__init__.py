"""The mismatch, the operators that may mend it, and their ranking."""
