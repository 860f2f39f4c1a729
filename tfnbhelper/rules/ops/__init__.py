"""TensorFlow operations on tensors that do not fit."""
