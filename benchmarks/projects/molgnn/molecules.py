"""Toy molecules as padded dense graphs (stand-in for the solubility set)."""
import numpy as np
import tensorflow as tf

ELEMENTS = ["<pad>", "C", "N", "O", "S"]
MAX_ATOMS = 7


def random_molecule(rng):
    n = int(rng.integers(3, MAX_ATOMS + 1))
    atoms = np.zeros(MAX_ATOMS, dtype="int32")
    atoms[:n] = rng.integers(1, len(ELEMENTS), size=n)
    bonds = np.zeros((MAX_ATOMS, MAX_ATOMS))
    for i in range(1, n):
        j = rng.integers(0, i)
        bonds[i, j] = bonds[j, i] = 1
    log_s = 0.8 * np.sum(atoms == 3) - 0.4 * np.sum(atoms == 1)
    return atoms, bonds, log_s


def normalise(bonds):
    # 对称归一化 D^-1/2 (A+I) D^-1/2
    a = bonds + np.eye(len(bonds))
    d = 1.0 / np.sqrt(a.sum(axis=1))
    return a * d[:, None] * d[None, :]


def load(n, seed=0):
    rng = np.random.default_rng(seed)
    mols = [random_molecule(rng) for _ in range(n)]
    graphs = {
        "atoms": np.stack([m[0] for m in mols]),
        "adj": np.stack([normalise(m[1]) for m in mols]).astype("float32"),
    }
    y = np.array([m[2] for m in mols], dtype="float32").reshape(-1, 1)
    return graphs, y


def to_dataset(graphs, y, batch_size=8):
    return tf.data.Dataset.from_tensor_slices((graphs, y)).batch(batch_size)
