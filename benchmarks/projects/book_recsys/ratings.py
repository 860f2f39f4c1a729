"""Library loan ratings (made up until the real export arrives)."""
import numpy as np
import pandas as pd
import tensorflow as tf

N_READERS = 12
N_BOOKS = 20


def load_ratings(n=64, seed=0):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame({
        "reader": rng.integers(0, N_READERS, n),
        "book": rng.integers(0, N_BOOKS, n),
        "days": rng.integers(1, 60, n),  # 借阅天数
    })
    df["rating"] = np.clip(1 + df["days"] / 15 + rng.normal(0, 0.3, n), 1, 5).round(1)
    return df


def to_dataset(df, batch_size, shuffle=False):
    features = {
        "reader": df["reader"].to_numpy("int32"),
        "book": df["book"].to_numpy("int32"),
        "days": (df["days"] / 60).to_numpy("float32"),
    }
    target = df[["rating"]].to_numpy("float32")
    ds = tf.data.Dataset.from_tensor_slices((features, target))
    if shuffle:
        ds = ds.shuffle(len(df), seed=0)
    return ds.batch(batch_size)
