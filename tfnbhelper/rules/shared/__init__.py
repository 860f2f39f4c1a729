"""The reasoning that several rules share."""
