"""GCN baseline for aqueous solubility (logS)."""
import keras
import numpy as np
import tensorflow as tf

import molecules
from gnn import SolubilityGNN

HIDDEN = 12
EPOCHS = 2

keras.utils.set_random_seed(3)

train_graphs, train_y = molecules.load(32, seed=0)
test_graphs, test_y = molecules.load(10, seed=1)
train_ds = molecules.to_dataset(train_graphs, train_y)
test_ds = molecules.to_dataset(test_graphs, test_y)

model = SolubilityGNN(len(molecules.ELEMENTS), hidden=HIDDEN)
model.compile(optimizer=keras.optimizers.Adam(learning_rate=0.01))
history = model.fit(train_ds, epochs=EPOCHS, verbose=0)

scores = model.evaluate(test_ds, verbose=0, return_dict=True)
print("test MAE", round(scores["mae"], 3))
model.save_weights("gcn.weights.h5")
