"""%shapes: from live objects to Views."""
