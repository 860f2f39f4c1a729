import numpy as np
import tensorflow as tf

SIDE = 8


def write(path):
    glyphs = np.random.default_rng(0).integers(0, 256, (24, SIDE, SIDE), dtype=np.uint8)
    with tf.io.TFRecordWriter(path) as out:
        for number, glyph in enumerate(glyphs):
            stored = {
                "image": tf.train.Feature(bytes_list=tf.train.BytesList(value=[glyph.tobytes()])),
                "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[number % 3])),
            }
            out.write(tf.train.Example(features=tf.train.Features(feature=stored)).SerializeToString())


def parse(record):
    wanted = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
    parts = tf.io.parse_single_example(record, wanted)
    image = tf.reshape(tf.io.decode_raw(parts["image"], tf.uint8), [SIDE, SIDE, 1])
    image = tf.cast(image, tf.float32) / 255.0  # 归一化
    return image, parts["label"]


def load(path):
    return tf.data.TFRecordDataset(path).map(parse).batch(8)
