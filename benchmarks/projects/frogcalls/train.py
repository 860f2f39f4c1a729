# -*- coding: utf-8 -*-
"""Frog species from short calls."""
import numpy as np
import tensorflow as tf
import keras

import config
import features
import records
from nets import build_cnn

keras.utils.set_random_seed(0)

#%% 数据
train_path = records.write_split("train", 24, seed=1)
val_path = records.write_split("val", 12, seed=2)
train_ds = features.prepare(records.read_split(train_path), training=True)
val_ds = features.prepare(records.read_split(val_path))

#%% 模型
input_shape = tuple(train_ds.element_spec[0].shape[1:])
model = build_cnn(input_shape, len(config.SPECIES))
model.compile(
    optimizer=keras.optimizers.Adam(3e-3),
    loss="sparse_categorical_crossentropy",
    metrics=["accuracy"],
)

#%% 训练
history = model.fit(train_ds, validation_data=val_ds, epochs=config.EPOCHS, verbose=0)
val_acc = history.history["val_accuracy"][-1]
print("val accuracy: %.2f" % val_acc)
