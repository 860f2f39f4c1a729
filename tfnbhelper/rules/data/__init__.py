"""Input pipelines and records."""
