import tensorflow as tf
from tensorflow import keras


class Trainer:
    def __init__(self, strategy, model, optimizer, global_batch):
        self.strategy = strategy
        self.model = model
        self.optimizer = optimizer
        self.global_batch = global_batch
        self.loss_fn = keras.losses.MeanSquaredError(reduction=None)

    def replica_step(self, features, target):
        with tf.GradientTape() as tape:
            pred = self.model(features, training=True)
            per_example = self.loss_fn(target, pred)
            # 除以全局 batch, 不是单卡 batch
            loss = tf.nn.compute_average_loss(per_example, global_batch_size=self.global_batch)
        grads = tape.gradient(loss, self.model.trainable_variables)
        grads = [tf.convert_to_tensor(g) for g in grads]
        self.optimizer.apply_gradients(zip(grads, self.model.trainable_variables))
        return loss

    @tf.function
    def step(self, batch):
        per_replica = self.strategy.run(self.replica_step, args=batch)
        return self.strategy.reduce(tf.distribute.ReduceOp.SUM, per_replica, axis=None)

    def run_epoch(self, dist_ds):
        total, n = 0.0, 0
        for batch in dist_ds:
            total += float(self.step(batch))
            n += 1
        return total / n


def rmse(model, ds):
    errors = [model(features) - target for features, target in ds]
    return float(tf.sqrt(tf.reduce_mean(tf.square(tf.concat(errors, 0)))))
