import keras
from keras.layers import Dense, Flatten


class Reader(keras.Model):
    def __init__(self):
        super().__init__()
        self.flat = Flatten()
        self.out = Dense(3, activation="softmax")

    def call(self, images):
        return self.out(self.flat(images))
