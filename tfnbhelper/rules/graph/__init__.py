"""Python code that cannot be traced as a graph."""
