import tensorflow as tf
from tensorflow import keras

import devices
import engine
import ncf
import ratings

strategy = devices.get_strategy()
print("replicas:", strategy.num_replicas_in_sync)

EPOCHS = 2
BATCH_PER_REPLICA = 8
GLOBAL_BATCH = BATCH_PER_REPLICA * strategy.num_replicas_in_sync

df = ratings.load_ratings()
train_df, val_df = df.iloc[:48], df.iloc[48:]
train_ds = ratings.to_dataset(train_df, GLOBAL_BATCH, shuffle=True)
val_ds = ratings.to_dataset(val_df, GLOBAL_BATCH)
train_dist = strategy.experimental_distribute_dataset(train_ds)

with strategy.scope():
    model = ncf.NCF(ratings.N_READERS, ratings.N_BOOKS)
    model(next(iter(val_ds))[0])  # 建立权重
    optimizer = keras.optimizers.SGD(0.05, momentum=0.9)
    optimizer.build(model.trainable_variables)

trainer = engine.Trainer(strategy, model, optimizer, GLOBAL_BATCH)
log = []
for epoch in range(EPOCHS):
    loss = trainer.run_epoch(train_dist)
    log.append({"loss": loss, "val_rmse": engine.rmse(model, val_ds)})
    print(epoch + 1, log[-1])

print("reader 0:", ncf.recommend(model, 0, ratings.N_BOOKS))
