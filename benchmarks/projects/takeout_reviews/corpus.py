"""外卖评论 (已分词), 三分类: 差评 / 中评 / 好评."""
import random

import pandas as pd
import tensorflow as tf
from tensorflow.keras import layers

LABELS = ["差评", "中评", "好评"]
SEQ_LEN = 10

DISHES = ["米饭", "面条", "饺子", "炸鸡", "奶茶", "麻辣烫"]
PHRASES = {
    "差评": ["太 咸 了", "送 得 太 慢", "都 凉 了", "很 难吃"],
    "中评": ["一般 吧", "还 可以", "分量 一般", "没 什么 特别"],
    "好评": ["非常 好吃", "送 得 很 快", "分量 很 足", "下次 还 点"],
}


def load_reviews(n=48, seed=0):
    rng = random.Random(seed)
    rows = []
    for i in range(n):
        tag = LABELS[i % 3]
        words = [rng.choice(DISHES)] + rng.sample(PHRASES[tag], rng.randint(1, 2))
        rows.append({"text": " ".join(words), "tag": tag})
    df = pd.DataFrame(rows)
    df["label"] = df["tag"].map(LABELS.index)
    return df


def make_vectorizer(texts):
    vec = layers.TextVectorization(standardize=None, output_sequence_length=SEQ_LEN)
    vec.adapt(list(texts))
    return vec


def to_dataset(df, vec, batch_size=12, shuffle=False):
    ds = tf.data.Dataset.from_tensor_slices((df["text"].tolist(), df["label"].to_numpy()))
    if shuffle:
        ds = ds.shuffle(len(df), seed=0)
    ds = ds.batch(batch_size)
    return ds.map(lambda text, label: (vec(text), label))
