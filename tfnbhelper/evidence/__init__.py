"""Live objects in, plain data out. The only reader of private TensorFlow and Keras attributes."""
