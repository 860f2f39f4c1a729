"""Code written for TensorFlow 1 or Keras 2."""
