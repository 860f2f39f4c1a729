"""A model, a checkpoint or some data cannot be read or written.

It may be missing, cut short or in another format, or the disk may be full.
Paths are relative to the kernel's working folder, and Colab forgets its files when a session ends.

Advice: Check the path and the disk, and copy or download a broken file again.

Before:
    model.load_weights("ckpt.index")

After:
    model.load_weights("ckpt")
"""
