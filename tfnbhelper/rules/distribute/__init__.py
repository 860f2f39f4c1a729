"""Errors under a `tf.distribute` strategy."""
