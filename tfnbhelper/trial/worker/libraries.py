"""TensorFlow and its NumPy. The server imports them before this module, and they are None where that failed."""

from tfnbhelper.evidence.introspection import loaded

tf = loaded("tensorflow")
np = loaded("numpy")
