import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers

import config


def build_crnn(filters=8, hidden=16):
    inputs = keras.Input((config.IMG_H, config.IMG_W, 1), name="image")
    x = layers.Conv2D(filters, 3, padding="same", activation="relu", name="conv1")(inputs)
    x = layers.MaxPooling2D(2, name="pool1")(x)
    x = layers.Conv2D(filters * 2, 3, padding="same", activation="relu", name="conv2")(x)
    x = layers.MaxPooling2D(2, name="pool2")(x)
    # 宽度方向当作时间步
    x = layers.Permute((2, 1, 3))(x)
    x = layers.Reshape((x.shape[1], x.shape[2] * x.shape[3]))(x)
    x = layers.SimpleRNN(hidden, return_sequences=True, name="rnn")(x)
    logits = layers.Dense(config.NUM_CLASSES, name="logits")(x)
    return keras.Model(inputs, logits, name="crnn")


def frames(logits):
    return tf.fill([tf.shape(logits)[0]], tf.shape(logits)[1])


def ctc_loss(labels, lengths, logits):
    sparse = tf.RaggedTensor.from_tensor(labels, lengths=lengths).to_sparse()
    loss = tf.nn.ctc_loss(sparse, logits, None, frames(logits), logits_time_major=False, blank_index=-1)
    return tf.reduce_mean(loss)


def decode(logits):
    """Greedy decoding -> list of strings."""
    time_major = tf.transpose(logits, [1, 0, 2])
    decoded, _ = tf.nn.ctc_greedy_decoder(time_major, frames(logits))
    dense = tf.sparse.to_dense(decoded[0], default_value=-1).numpy()
    return ["".join(config.CHARS[i] for i in row if i >= 0) for row in dense]
