"""Text, HTML and widgets from a Diagnosis."""
