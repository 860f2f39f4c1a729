"""分布式训练循环"""
import keras
import tensorflow as tf


class Trainer:
    def __init__(self, strategy, model, optimizer, global_batch):
        self.strategy = strategy
        self.model = model
        self.optimizer = optimizer
        self.global_batch = global_batch
        self.huber = keras.losses.Huber(reduction=None)

    def replica_step(self, x, y):
        with tf.GradientTape() as tape:
            pred = self.model(x, training=True)
            per_example = self.huber(y, pred)
            loss = tf.nn.compute_average_loss(per_example, global_batch_size=self.global_batch)
        grads = tape.gradient(loss, self.model.trainable_variables)
        self.optimizer.apply_gradients(zip(grads, self.model.trainable_variables))
        return loss

    @tf.function
    def step(self, x, y):
        losses = self.strategy.run(self.replica_step, args=(x, y))
        return self.strategy.reduce(tf.distribute.ReduceOp.SUM, losses, axis=None)

    def run_epoch(self, dist_ds):
        total, n = 0.0, 0
        for x, y in dist_ds:
            total += float(self.step(x, y))
            n += 1
        return total / n
