# 径流预报: 用过去 7 天预测未来 3 天
import keras
import numpy as np
import tensorflow as tf

import gauges
from devices import get_strategy
from engine import Trainer
from forecaster import build_tcn

LOOKBACK = 7
HORIZON = 3
GLOBAL_BATCH = 8
EPOCHS = 2

strategy = get_strategy()
print("replicas:", strategy.num_replicas_in_sync)

df = gauges.standardise(gauges.load_station())
X, Y = gauges.make_windows(df, LOOKBACK, HORIZON)
X_train, Y_train = X[:40], Y[:40]
X_test, Y_test = X[40:], Y[40:]

train_ds = tf.data.Dataset.from_tensor_slices((X_train, Y_train))
train_ds = train_ds.shuffle(40, seed=0).batch(GLOBAL_BATCH, drop_remainder=True)
dist_ds = strategy.experimental_distribute_dataset(train_ds)

with strategy.scope():
    model = build_tcn(LOOKBACK, len(gauges.FEATURES))
    optimizer = keras.optimizers.SGD(0.02, momentum=0.9)
    optimizer.build(model.trainable_variables)

trainer = Trainer(strategy, model, optimizer, GLOBAL_BATCH)
losses = []
for epoch in range(EPOCHS):
    losses.append(trainer.run_epoch(dist_ds))
    print(f"epoch {epoch + 1}: loss {losses[-1]:.4f}")

forecast = model(X_test).numpy()
rmse = float(np.sqrt(np.mean((forecast - Y_test) ** 2)))
print("test RMSE", round(rmse, 3))
