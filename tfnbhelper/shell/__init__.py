"""IPython: the hooks, autoreload, magics and settings. It wires the other packages together."""
