import tensorflow as tf
from tensorflow import keras

import config
import crnn
import reader
from make_records import write_split

keras.utils.set_random_seed(0)

train_file = write_split("train", 24, seed=1)
val_file = write_split("val", 8, seed=2)
train_ds = reader.make_dataset(train_file, training=True)
val_ds = reader.make_dataset(val_file)

model = crnn.build_crnn()
optimizer = keras.optimizers.Adam(config.LR)
train_loss = keras.metrics.Mean(name="train_loss")


@tf.function
def train_step(images, labels, lengths):
    with tf.GradientTape() as tape:
        logits = model(images, training=True)
        loss = crnn.ctc_loss(labels, lengths, logits)
    grads = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(grads, model.trainable_variables))
    train_loss.update_state(loss)


def evaluate(ds):
    # 整串完全正确才算对
    right = total = 0
    for images, labels, lengths in ds:
        texts = crnn.decode(model(images, training=False))
        for text, label, n in zip(texts, labels.numpy(), lengths.numpy()):
            right += text == "".join(config.CHARS[i] for i in label[:n])
            total += 1
    return right / total


losses = []
for epoch in range(config.EPOCHS):
    train_loss.reset_state()
    for images, labels, lengths in train_ds:
        train_step(images, labels, lengths)
    losses.append(float(train_loss.result()))
    val_acc = evaluate(val_ds)
    print("epoch %d  loss %.3f  val_acc %.2f" % (epoch + 1, losses[-1], val_acc))

model.save_weights(config.WEIGHTS)
