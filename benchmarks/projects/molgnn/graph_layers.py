import keras
import tensorflow as tf


class GraphConv(keras.layers.Layer):
    """H' = relu(A H W + b)"""

    def __init__(self, units, **kwargs):
        super().__init__(**kwargs)
        self.units = units

    def build(self, h_shape):
        self.w = self.add_weight(name="w", shape=(h_shape[-1], self.units), initializer="glorot_uniform")
        self.b = self.add_weight(name="b", shape=(self.units,), initializer="zeros")

    def call(self, h, adj):
        messages = tf.matmul(adj, h)
        return tf.nn.relu(tf.matmul(messages, self.w) + self.b)


class MeanReadout(keras.layers.Layer):
    """只对真实原子取平均, 不算 padding"""

    def call(self, h, atoms):
        real = tf.cast(atoms > 0, h.dtype)[..., None]
        total = tf.reduce_sum(h * real, axis=1)
        return total / tf.reduce_sum(real, axis=1)
