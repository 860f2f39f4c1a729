"""What runs in the worker process. Only here is TensorFlow imported, or user code run."""
