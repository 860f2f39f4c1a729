"""What we know of Keras, TensorFlow and NumPy: the names of their calls, and their signatures."""
