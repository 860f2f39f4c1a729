import keras
import tensorflow as tf

from graph_layers import GraphConv, MeanReadout


class SolubilityGNN(keras.Model):
    def __init__(self, n_elements, hidden=12, depth=2, l2=1e-4, **kwargs):
        super().__init__(**kwargs)
        self.l2 = l2
        self.embed = keras.layers.Embedding(n_elements, 6)
        self.convs = [GraphConv(hidden) for _ in range(depth)]
        self.readout = MeanReadout()
        self.head = keras.layers.Dense(1)
        self.loss_tracker = keras.metrics.Mean(name="loss")
        self.mae = keras.metrics.MeanAbsoluteError(name="mae")

    @property
    def metrics(self):
        return [self.loss_tracker, self.mae]

    def fingerprint(self, graphs):
        h = self.embed(graphs["atoms"])
        for conv in self.convs:
            h = conv(h, graphs["adj"])
        return self.readout(h, graphs["atoms"])

    def call(self, graphs, training=False):
        z = self.fingerprint(graphs)
        return self.head(z)

    def train_step(self, data):
        graphs, y = data
        with tf.GradientTape() as tape:
            pred = self(graphs, training=True)
            loss = tf.reduce_mean(tf.square(y - pred))
            # 权重衰减只加在图卷积上
            loss += self.l2 * tf.add_n([tf.nn.l2_loss(c.w) for c in self.convs])
        grads = tape.gradient(loss, self.trainable_variables)
        self.optimizer.apply_gradients(zip(grads, self.trainable_variables))
        self.loss_tracker.update_state(loss)
        self.mae.update_state(y, pred)
        return {m.name: m.result() for m in self.metrics}

    def test_step(self, data):
        graphs, target = data
        out = self(graphs, training=False)
        self.loss_tracker.update_state(tf.reduce_mean(tf.square(target - out)))
        self.mae.update_state(target, out)
        return {"loss": self.loss_tracker.result(), "mae": self.mae.result()}
