"""Draw fake meter readings and pack them into TFRecords."""
import os
import random

import tensorflow as tf
from PIL import Image, ImageDraw, ImageFont

import config


def _bytes(value):
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))


def _ints(values):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def draw(text, path):
    img = Image.new("L", (60, 20), 255)
    ImageDraw.Draw(img).text((random.randint(2, 12), 3), text, fill=0, font=ImageFont.load_default())
    img.save(path)


def write_split(split, n, seed=0):
    random.seed(seed)
    folder = os.path.join(config.DATA_DIR, split)
    os.makedirs(folder, exist_ok=True)
    out = folder + ".tfrecord"
    with tf.io.TFRecordWriter(out) as writer:
        for i in range(n):
            length = 3 + i % 2  # 老表三位, 新表四位
            text = "".join(random.sample(config.CHARS, length))
            path = os.path.join(folder, "%03d.png" % i)
            draw(text, path)
            with open(path, "rb") as f:
                png = f.read()
            feature = {
                "image": _bytes(png),
                "label": _ints([config.CHARS.index(c) for c in text]),
                "length": _ints([length]),
            }
            example = tf.train.Example(features=tf.train.Features(feature=feature))
            writer.write(example.SerializeToString())
    return out
