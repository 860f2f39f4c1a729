"""The GPU, memory and saved weights."""
