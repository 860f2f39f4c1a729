import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers


class NCF(keras.Model):
    """Neural collaborative filtering: GMF branch + MLP branch."""

    def __init__(self, n_readers, n_books, dim=4, **kwargs):
        super().__init__(**kwargs)
        self.reader_emb = layers.Embedding(n_readers, dim)
        self.book_emb = layers.Embedding(n_books, dim)
        self.hidden = layers.Dense(8, activation="relu")
        self.score = layers.Dense(1)

    def call(self, features, training=False):
        u = self.reader_emb(features["reader"])
        b = self.book_emb(features["book"])
        days = tf.expand_dims(features["days"], -1)
        mlp = self.hidden(tf.concat([u, b, days], axis=-1))
        return self.score(tf.concat([u * b, mlp], axis=-1))


def recommend(model, reader, n_books, k=3):
    # 给一位读者的所有书打分, 取前 k 本
    features = {
        "reader": tf.fill([n_books], reader),
        "book": tf.range(n_books),
        "days": tf.fill([n_books], 0.5),
    }
    scores = model(features)[:, 0]
    return tf.math.top_k(scores, k).indices.numpy().tolist()
