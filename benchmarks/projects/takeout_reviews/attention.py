import tensorflow as tf
from tensorflow.keras import layers


class AttentionPool(layers.Layer):
    """Additive attention over the words; padding gets no weight."""

    def __init__(self, units, **kwargs):
        super().__init__(**kwargs)
        self.units = units

    def build(self, input_shape):
        self.w = self.add_weight(name="w", shape=(input_shape[-1], self.units))
        self.v = self.add_weight(name="v", shape=(self.units, 1))

    def word_weights(self, h, keep):
        score = tf.squeeze(tf.tanh(h @ self.w) @ self.v, -1)  # (batch, time)
        score += (1.0 - tf.cast(keep, score.dtype)) * -1e9
        return tf.nn.softmax(score, axis=1)

    def call(self, h, keep):
        alpha = self.word_weights(h, keep)
        return tf.reduce_sum(h * alpha[..., None], axis=1)
