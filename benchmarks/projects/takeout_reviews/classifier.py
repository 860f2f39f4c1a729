import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers

from attention import AttentionPool


class ReviewNet(keras.Model):
    """TextCNN + attention, with adversarial training (FGM) on the embeddings."""

    def __init__(self, vocab_size, num_classes, dim=16, epsilon=0.05, **kwargs):
        super().__init__(**kwargs)
        self.epsilon = epsilon
        self.embed = layers.Embedding(vocab_size, dim)
        self.conv = layers.Conv1D(24, 3, padding="same", activation="relu")
        self.pool = AttentionPool(8)
        self.drop = layers.Dropout(0.2)
        self.out = layers.Dense(num_classes, activation="softmax")

    def head(self, emb, ids, training=False):
        h = self.conv(emb)
        pooled = self.pool(h, tf.not_equal(ids, 0))
        return self.out(self.drop(pooled, training=training))

    def call(self, ids, training=False):
        return self.head(self.embed(ids), ids, training=training)

    def train_step(self, data):
        ids, y = data
        # 第一遍: 求 loss 对词向量的梯度, 得到扰动
        emb = self.embed(ids)
        with tf.GradientTape() as probe:
            probe.watch(emb)
            clean_loss = self.compute_loss(y=y, y_pred=self.head(emb, ids))
        noise = self.epsilon * tf.math.l2_normalize(probe.gradient(clean_loss, emb), axis=-1)
        # 第二遍: 加扰动后训练
        with tf.GradientTape() as tape:
            probs = self.head(self.embed(ids) + noise, ids, training=True)
            loss = self.compute_loss(y=y, y_pred=probs)
        grads = tape.gradient(loss, self.trainable_variables)
        self.optimizer.apply_gradients(zip(grads, self.trainable_variables))
        for metric in self.metrics:
            if metric.name == "loss":
                metric.update_state(loss)
            else:
                metric.update_state(y, probs)
        return self.get_metrics_result()
