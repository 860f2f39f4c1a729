import keras
from keras import layers


def build_tcn(lookback, n_features, horizon=3, filters=8):
    return keras.Sequential([
        keras.Input((lookback, n_features)),
        layers.Conv1D(filters, 2, padding="causal", activation="relu"),
        layers.Flatten(),
        layers.Dense(horizon),
    ], name="tcn")
