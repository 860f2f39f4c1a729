import numpy as np
import tensorflow as tf
from sklearn.model_selection import train_test_split
from tensorflow import keras

import corpus
from classifier import ReviewNet

EPOCHS = 2
keras.utils.set_random_seed(7)

df = corpus.load_reviews()
train_df, val_df = train_test_split(df, test_size=0.25, stratify=df["label"], random_state=0)

vec = corpus.make_vectorizer(train_df["text"])
train_ds = corpus.to_dataset(train_df, vec, shuffle=True)
val_ds = corpus.to_dataset(val_df, vec)

model = ReviewNet(vec.vocabulary_size(), len(corpus.LABELS))
model(tf.ones((1, corpus.SEQ_LEN), tf.int64))  # 先跑一次, 建立权重
model.compile(
    optimizer=keras.optimizers.Adam(1e-2),
    loss="sparse_categorical_crossentropy",
    metrics=["accuracy"],
)
history = model.fit(train_ds, validation_data=val_ds, epochs=EPOCHS, shuffle=False, verbose=2)


def classify(sentences):
    probs = model(vec(sentences)).numpy()
    return [corpus.LABELS[i] for i in np.argmax(probs, axis=1)]


print(classify(["饺子 非常 好吃", "面条 都 凉 了"]))
