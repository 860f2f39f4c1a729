import keras
from keras import layers


def build_cnn(input_shape, n_classes):
    inputs = keras.Input(shape=input_shape, name="log_mel")
    x = layers.Conv1D(8, 3, activation="relu", name="conv1")(inputs)
    x = layers.MaxPooling1D(2)(x)
    x = layers.Conv1D(12, 3, activation="relu", name="conv2")(x)
    x = layers.GlobalAveragePooling1D(name="embedding")(x)
    outputs = layers.Dense(n_classes, activation="softmax", name="species")(x)
    return keras.Model(inputs, outputs, name="frog_cnn")
