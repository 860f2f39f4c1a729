"""The MNIST reader of TensorFlow 1's tutorials."""

from collections import namedtuple

import numpy as np
import tensorflow as tf


class TF1DataSet:
    """A split of the MNIST reader of TensorFlow 1's tutorials."""

    def __init__(self, images, labels):
        self.images, self.labels, self.num_examples = images, labels, len(images)
        self.epochs_completed, self._left = 0, None

    def next_batch(self, batch_size, fake_data=False, shuffle=True):
        order = np.random.permutation if shuffle else np.arange
        if self._left is None:
            self._left = order(self.num_examples)
        while len(self._left) < batch_size:
            self._left = np.concatenate([self._left, order(self.num_examples)])
            self.epochs_completed += 1
        rows, self._left = self._left[:batch_size], self._left[batch_size:]
        return self.images[rows], self.labels[rows]


def tf1_read_data_sets(train_dir, fake_data=False, one_hot=False, dtype="float32", reshape=True, validation_size=5000,
                       seed=None, source_url=None):
    """input_data.read_data_sets of TensorFlow 1's tutorials. Without the files, the digits come from Keras."""
    import gzip, os
    def read(name, start):
        with gzip.open(os.path.join(train_dir, f"{name}-ubyte.gz")) as file:
            return np.frombuffer(file.read(), np.uint8, offset=start)
    def split(images, labels):
        images = images.reshape((-1, 784) if reshape else (-1, 28, 28, 1))
        images = images.astype(np.float32) / 255 if tf.as_dtype(dtype).is_floating else images
        return TF1DataSet(images, np.eye(10)[labels] if one_hot else labels)
    if os.path.exists(os.path.join(train_dir, "train-images-idx3-ubyte.gz")):
        (images, labels), test = [(read(f"{name}-images-idx3", 16).reshape(-1, 784), read(f"{name}-labels-idx1", 8))
                                  for name in ("train", "t10k")]
    else:
        (images, labels), test = tf.keras.datasets.mnist.load_data()
    return namedtuple("Datasets", "train validation test")(
        split(images[validation_size:], labels[validation_size:]),
        split(images[:validation_size], labels[:validation_size]), split(*test))
