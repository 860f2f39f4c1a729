"""Field clips -> TFRecord -> tf.data"""
import os

import numpy as np
import tensorflow as tf

import config


def fake_clip(label, rng):
    # 野外录音还没整理好, 先用合成的声音
    t = np.arange(config.CLIP_SAMPLES) / config.SAMPLE_RATE
    tone = 0.6 * np.sin(2 * np.pi * (250 + 450 * label) * t)
    return (tone + 0.05 * rng.standard_normal(len(t))).astype(np.float32)


def _bytes(value):
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))


def _int64(value):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))


def write_split(name, n_clips, seed):
    os.makedirs(config.DATA_DIR, exist_ok=True)
    path = os.path.join(config.DATA_DIR, name + ".tfrecord")
    rng = np.random.default_rng(seed)
    with tf.io.TFRecordWriter(path) as writer:
        for i in range(n_clips):
            label = i % len(config.SPECIES)
            clip = fake_clip(label, rng)
            site = "pond_%d" % (i % 4)
            feature = {
                "audio": _bytes(clip.tobytes()),
                "label": _int64(label),
                "site": _bytes(site.encode()),
            }
            example = tf.train.Example(features=tf.train.Features(feature=feature))
            writer.write(example.SerializeToString())
    return path


def parse(serialized):
    spec = {
        "audio": tf.io.FixedLenFeature([], tf.string),
        "label": tf.io.FixedLenFeature([], tf.int64),
        "site": tf.io.FixedLenFeature([], tf.string),
    }
    ex = tf.io.parse_single_example(serialized, spec)
    wave = tf.io.decode_raw(ex["audio"], tf.float32)
    wave = tf.ensure_shape(wave, [config.CLIP_SAMPLES])
    return wave, ex["label"]


def read_split(path):
    return tf.data.TFRecordDataset(path).map(parse)
