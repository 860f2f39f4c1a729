"""The separate process that replays, bounds and confines user code, and the kernel's side of it."""
