import tensorflow as tf

import config

FEATURES = {
    "image": tf.io.FixedLenFeature([], tf.string),
    "label": tf.io.VarLenFeature(tf.int64),
    "length": tf.io.FixedLenFeature([], tf.int64),
}


def preprocess(png):
    img = tf.io.decode_png(png, channels=1)
    img = tf.image.resize(img, (config.IMG_H, config.IMG_W))
    return 1.0 - img / 255.0  # 反色, 背景为 0


def load_image(path):
    return preprocess(tf.io.read_file(path))


def parse(record):
    ex = tf.io.parse_single_example(record, FEATURES)
    image = preprocess(ex["image"])
    label = tf.cast(tf.sparse.to_dense(ex["label"]), tf.int32)
    return image, label, tf.cast(ex["length"], tf.int32)


def make_dataset(path, training=False):
    ds = tf.data.TFRecordDataset(path)
    ds = ds.map(parse)
    if training:
        ds = ds.shuffle(64, seed=1)
    ds = ds.padded_batch(config.BATCH_SIZE)
    return ds.prefetch(1)
